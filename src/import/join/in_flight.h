/* The bios and requests of a foreign trace that are in flight, found by their first sector. */
#pragma once

#include "base/list.h"
#include "base/map.h"
#include "base/vec.h"
#include "event/event.h"

enum {
    MAX_IN_FLIGHT = 1 << 15,
    LEDGER_BUCKET_BITS = 12,
    MAX_IMPORTED_DEVICES = 4096,
    UNKNOWN_TOKEN = 1, /* for what began before the trace: nothing is ever born under it */
};

/* Where several entries could be meant, the one at the latest stage is. */
enum entry_stage {
    ENTRY_FREE,
    ENTRY_MEMBER, /* carried by another entry's request */
    ENTRY_REMAPPED,
    ENTRY_QUEUED,
    ENTRY_MERGED,
    ENTRY_HAS_REQUEST,
    ENTRY_INSERTED,
    ENTRY_REQUEUED,
    ENTRY_ISSUED,
    ENTRY_FLUSHED_TWICE, /* its completion is probably lost */
    ENTRY_FLUSHED,       /* an empty flush whose command has completed */
    ENTRY_DATA_DONE,     /* it will complete once more, with no bytes */
};

struct disk {
    uint32_t number;
    uint32_t upper; /* the device that it was last found to lie beneath */
    bool shows_bios;
    bool shows_requests;
    bool shows_allocations;
    bool shows_issues;
    bool shows_completions;
    bool shows_flush_commands;
    bool flushes_are_writes; /* as before Linux 4.10 */
    struct list awaiting_flush;
};

/* What events must share to be about the same I/O. */
struct disk_position {
    uint64_t sector; /* NO_SECTOR for what has none: those are told apart by order alone */
    uint32_t device;
    uint32_t op; /* enum block_op, or OP_EMPTY_FLUSH */
};

#define OP_EMPTY_FLUSH OP_COUNT

/* A bio. Once it leads a request, `place` and `bytes` are what is left of the whole request. */
struct entry {
    struct entry *next; /* in its bucket, newest first; or among the members; or free */
    struct disk_position place;
    uint32_t bytes;
    uint32_t thread;
    uint32_t bio; /* these tokens are zero until the model has been told of them */
    uint32_t request;
    uint16_t flags; /* as first seen: the block layer clears some on the way */
    uint8_t stage;
    bool in_order : 1; /* known to end before later ones in its place */
    bool doubted : 1;  /* passed over once, as its next event seemed to be lost */
    bool is_rest : 1;  /* what a split left */
    bool awaits_flush : 1;
    uint64_t born_ns;
    struct entry *first_member;
    struct entry *last_member;
    union {
        uint32_t parent;  /* while remapped: the bio that it was made from */
        uint32_t command; /* while awaiting a flush: the request that serves it */
    };
    struct list_node awaiting;
};

struct in_flight {
    struct entry *buckets[1 << LEDGER_BUCKET_BITS];
    struct entry *entries;
    struct entry *free;
    uint32_t used; /* entries from here on have never been */
    uint32_t live;
    uint32_t hand;
    struct map disks;
    struct disk *last_disk;
};

/* Start from a zeroed one. */
void in_flight_init(struct in_flight *in_flight);
void in_flight_free(struct in_flight *in_flight);

/* NULL beyond MAX_IMPORTED_DEVICES. */
struct disk *in_flight_add_disk(struct in_flight *in_flight, uint32_t number);

static inline struct disk *in_flight_disk(struct in_flight *in_flight, uint32_t number)
{
    if (LIKELY(in_flight->last_disk && in_flight->last_disk->number == number))
        return in_flight->last_disk;
    return in_flight->last_disk = in_flight_add_disk(in_flight, number);
}

static inline struct disk_position place_of(const struct block_event *block)
{
    if (LIKELY(block->bytes) || block->op != OP_WRITE)
        return (struct disk_position){block->sector, block->device, block->op};
    return (struct disk_position){NO_SECTOR, block->device, OP_EMPTY_FLUSH};
}

static inline bool same_place(struct disk_position a, struct disk_position b)
{
    return a.sector == b.sector && a.device == b.device && a.op == b.op;
}

static inline struct entry **in_flight_bucket(struct in_flight *in_flight,
                                              struct disk_position place)
{
    uint64_t mixed = (place.sector + ((uint64_t)place.device << 24)) * 0x9e3779b97f4a7c15ULL;

    return &in_flight->buckets[mixed >> (64 - LEDGER_BUCKET_BITS)];
}

#define in_flight_for_each(item, in_flight, where)                                          \
    for (struct entry *item = *in_flight_bucket(in_flight, where); item; item = item->next) \
        if (same_place(item->place, where))

static inline uint32_t bio_token(const struct in_flight *in_flight, const struct entry *entry)
{
    return 2 * (uint32_t)(entry - in_flight->entries) + 2;
}

static inline uint32_t request_token(const struct in_flight *in_flight, const struct entry *entry)
{
    return bio_token(in_flight, entry) + 1;
}

static inline const struct entry *in_flight_entry_of(const struct in_flight *in_flight,
                                                     uint32_t token)
{
    return &in_flight->entries[token / 2 - 1];
}

static inline void in_flight_link(struct in_flight *in_flight, struct entry *entry)
{
    struct entry **bucket = in_flight_bucket(in_flight, entry->place);

    entry->next = *bucket;
    *bucket = entry;
}

static inline void in_flight_unlink(struct in_flight *in_flight, struct entry *entry)
{
    struct entry **link = in_flight_bucket(in_flight, entry->place);

    while (*link != entry)
        link = &(*link)->next;
    *link = entry->next;
}

/* Fewer than MAX_IN_FLIGHT must be live. */
static inline struct entry *in_flight_add(struct in_flight *in_flight, struct disk_position place,
                                          const struct event *event, enum entry_stage stage)
{
    struct entry *entry = in_flight->free;

    if (entry)
        in_flight->free = entry->next;
    else
        entry = &in_flight->entries[in_flight->used++];
    in_flight->live++;
    *entry = (struct entry){
        .place = place,
        .bytes = event->block.bytes,
        .thread = event->thread,
        .flags = event->block.flags,
        .stage = stage,
        .born_ns = event->time_ns,
    };
    in_flight_link(in_flight, entry);
    return entry;
}

/* Removes its members too. */
void in_flight_remove(struct in_flight *in_flight, struct entry *entry);

void in_flight_move(struct in_flight *in_flight, struct entry *entry, struct disk_position place);

/* Takes `bytes` off the front. */
void in_flight_advance(struct in_flight *in_flight, struct entry *entry, uint32_t bytes);

/* Makes `member`, and those that it leads, the last members of `leader`. */
void in_flight_join(struct in_flight *in_flight, struct entry *leader, struct entry *member);

void in_flight_await_flush(struct disk *disk, struct entry *entry);
void in_flight_end_awaiting(struct disk *disk, struct entry *entry);

/* The newest bio outside any request that holds the sector and `bytes` from there on, or NULL. */
struct entry *in_flight_find_around(struct in_flight *in_flight, struct disk_position place,
                                    uint32_t bytes);

/* The first entry within the range that is at one of the `stages`, a bit each, or NULL. */
struct entry *in_flight_find_within(struct in_flight *in_flight, struct disk_position place,
                                    uint64_t sectors, unsigned stages);

/* One of the oldest leading entries, to be given up when the table is full. */
struct entry *in_flight_find_stale(struct in_flight *in_flight);
