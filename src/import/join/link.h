/* What the parts of the linker share. */
#pragma once

#include "event/protocols/codes.h"
#include "import/join/in_flight.h"
#include "import/join/window.h"

/* A CPU's latest issue; or, with an NVMe command, the one that is to follow. */
struct handover {
    struct event issue;
    uint64_t command;
};

struct linker {
    struct window *window;
    struct in_flight in_flight;
    struct event *out; /* where the next linked event goes: there is always room */

    bool after_gap;
    uint64_t gap_end_ns;
    uint64_t crowded_out;

    /* The latest bio that asked a stacked device for a flush. */
    struct entry *flush_parent;

    bool has_commands; /* the format can hold them */
    struct handover handovers[256];
    struct block_range range; /* of the latest CDB */
    struct map command_disks; /* by SCSI device, and by NVMe command */
};

static inline struct event *link_emit(struct linker *linker, const struct event *event)
{
    *linker->out = *event;
    return linker->out++;
}

/* Emits a block event about `entry`, which may be NULL, in the probes' terms. */
static inline struct block_event *link_emit_block(struct linker *linker, const struct event *event,
                                                  struct disk_position place,
                                                  const struct entry *entry)
{
    struct block_event *block = &link_emit(linker, event)->block;

    block->bio = entry ? entry->bio : 0;
    if (UNLIKELY(place.op == OP_EMPTY_FLUSH)) {
        block->op = OP_FLUSH;
        block->flags |= BLOCK_EMPTY;
    } else if (UNLIKELY(place.op == OP_FLUSH)) {
        block->op = OP_FLUSH;
        block->sector = NO_SECTOR;
    }
    return block;
}

/* Adds a link to the event of that kind and subject just emitted, or to a new one. */
void link_emit_link(struct linker *linker, const struct event *at, enum event_kind kind,
                    uint32_t subject, uint32_t link);

/* Tells the model that the entry's end is not in the trace, and removes it. */
void link_give_up(struct linker *linker, const struct event *at, struct entry *entry);

void link_retire_twins(struct linker *linker, const struct event *event,
                       struct disk_position place);

static inline struct entry *link_add(struct linker *linker, const struct event *event,
                                     struct disk_position place, enum entry_stage stage)
{
    if (UNLIKELY(*in_flight_bucket(&linker->in_flight, place)))
        link_retire_twins(linker, event, place);
    return in_flight_add(&linker->in_flight, place, event, stage);
}

static inline void entry_reach(struct entry *entry, enum entry_stage stage)
{
    entry->stage = stage;
    entry->in_order = entry->doubted = false;
}

struct entry *link_choose(struct linker *linker, const struct event *event,
                          struct disk_position place, enum entry_stage earliest,
                          enum entry_stage latest);

/* The entry in `place`, at a stage between the two, that `event` is about; or NULL. */
static inline struct entry *link_match(struct linker *linker, const struct event *event,
                                       struct disk_position place, enum entry_stage earliest,
                                       enum entry_stage latest)
{
    struct entry *entry = *in_flight_bucket(&linker->in_flight, place);

    if (!entry)
        return NULL;
    if (UNLIKELY(entry->next))
        return link_choose(linker, event, place, earliest, latest);
    if (same_place(entry->place, place) && entry->stage >= earliest && entry->stage <= latest)
        return entry;
    return NULL;
}

/* link_bio.c */
void link_queue(struct linker *linker, const struct event *event, struct disk *disk);
void link_remap(struct linker *linker, const struct event *event);
void link_split(struct linker *linker, const struct event *event);
void link_get_request(struct linker *linker, const struct event *event, struct disk *disk);
void link_merge(struct linker *linker, const struct event *event, struct disk *disk);

/* False when the event turns out to complete a request. */
bool link_bio_complete(struct linker *linker, const struct event *event, struct disk *disk);

/* link_request.c */
void link_insert(struct linker *linker, const struct event *event, struct disk *disk);
void link_issue(struct linker *linker, const struct event *event, struct disk *disk);
void link_requeue(struct linker *linker, const struct event *event);
void link_request_merge(struct linker *linker, const struct event *event);
void link_complete(struct linker *linker, const struct event *event, struct disk *disk);

/* link_command.c */
void link_command(struct linker *linker, const struct event *event);

/* `issue` is as it was emitted. */
void link_note_issue(struct linker *linker, const struct event *issue);

/* link_flush.c */
void link_flush_issued(struct linker *linker, const struct event *event, struct disk *disk,
                       const struct entry *command);
void link_flush_ended(struct disk *disk, const struct entry *command);

/* Where the entry is that a write of no bytes completes. */
struct disk_position link_place_of_empty(struct linker *linker, const struct event *event,
                                         const struct disk *disk);
