/* The times of each bio in flight, and sending them with all else that can be said of it. */
#pragma once

#include "bpf/include/bios.h"
#include "bpf/watch/facts.h"

enum {
    STAMP_BITS = 14,
    STAMP_SLOTS = 1 << STAMP_BITS,
    STAMP_WAYS = 4,
    SCAN_GROUP = 128,
    MEMBER_GROUP = 64, /* twice nested: up to 4,096 bios in a request */

    /* Beside enum bio_fact_flag */
    STAMP_WANTED = 1 << 5, /* however quick it is */
    STAMP_BY_JBD2 = 1 << 6,
    STAMP_BUFFERED = 1 << 7,
    STAMP_FACT_FLAGS = STAMP_WANTED - 1,
};

/* Its index plus one is the bio's token. */
struct stamp {
    u64 subject; /* the bio, or a request that has none; zero if the slot is free */
    u64 queue_ns;
    u64 admitted_ns;
    u64 issue_ns;
    u64 data_done_ns;
    u64 queued_on; /* a struct block_device; with BIO_CLONED, a device's number */
    u64 queued_sector;
    u32 bytes;
    u32 operation;
    u32 thread;
    u32 owner;         /* a process */
    u32 device;        /* of its request */
    u32 request_bytes; /* these two are zero in a request of one bio */
    int16_t error;
    uint16_t request;
    uint16_t parent;
    uint16_t token;
    uint8_t flags;
    bool has_ended; /* and is still to be sent */
};

TABLE(stamps, BPF_MAP_TYPE_ARRAY, struct stamp, STAMP_SLOTS);

/* One of the further places of a subject that has `content` in it, or STAMP_SLOTS. */
__noinline u32 displaced_stamp(u32 home, u64 content)
{
#pragma unroll
    for (u32 way = 1; way < STAMP_WAYS; way++) {
        const struct stamp *stamp = entry_in(&stamps, home ^ way);

        if (stamp && stamp->subject == content)
            return home ^ way;
    }
    return STAMP_SLOTS;
}

static __always_inline struct stamp *find_stamp(u64 subject)
{
    u32 home = spread(subject, STAMP_BITS);
    struct stamp *stamp = entry_in(&stamps, home);

    return !stamp || stamp->subject == subject ? stamp
                                               : entry_in(&stamps, displaced_stamp(home, subject));
}

/* Zeroed, but for its subject and token. NULL, and counted, if there is no room. */
static __always_inline struct stamp *claim_stamp(u64 subject)
{
    u32 index = spread(subject, STAMP_BITS);
    struct stamp *stamp = entry_in(&stamps, index);

    if (stamp && stamp->subject && stamp->subject != subject) {
        index = displaced_stamp(index, 0);
        stamp = entry_in(&stamps, index);
    }
    if (!stamp) {
        __sync_fetch_and_add(&shared.bios_untracked, 1);
        return NULL;
    }
    *stamp = (struct stamp){subject, .token = index + 1};
    return stamp;
}

static __always_inline u32 disk_of(u64 block_device)
{
    const struct gendisk *disk = READ((struct block_device *)block_device, bd_disk);

    return DEVICE_NUMBER(FOLLOW(disk, major), FOLLOW(disk, first_minor));
}

/* What the queue event of a recording says, as far as it can still be told. Returns
 * the kiocb of direct I/O. */
__noinline u64 find_late_source(u64 address, struct bio_source *source)
{
    if (!source)
        return 0;

    const struct route *route = route_of((u64)PROBE((struct bio *)address, bi_end_io));
    u64 whole = address;

    if (route->role == ROUTE_CHAINED) {
        whole = (u64)PROBE((struct bio *)address, bi_private);
        route = route_of((u64)PROBE((struct bio *)whole, bi_end_io));
    }
    if (route->role == ROUTE_JOURNAL || route->role == ROUTE_METADATA) {
        source->content = route->role == ROUTE_JOURNAL ? CONTENT_JOURNAL : CONTENT_METADATA;
    } else if (route->role >= ROUTE_IOMAP) {
        const struct iomap_dio *direct = PROBE((struct bio *)whole, bi_private);

        source->flags = BLOCK_DIRECT;
        source->content = CONTENT_DATA;
        return route->role == ROUTE_IOMAP ? (u64)PROBE(direct, iocb) : follow_route(route, whole);
    }
    return 0;
}

static __always_inline void find_content(const struct stamp *stamp, struct bio_source *source)
{
    const struct bio *bio = (const struct bio *)stamp->subject;
    u32 flags = stamp->operation >> REQ_FIRST_STABLE_FLAG;

    if (stamp->parent || (stamp->flags & (BIO_COMMAND | BIO_CLONED)))
        return;

    u64 kiocb = find_late_source(stamp->subject, source);

    if (kiocb)
        locate_in_kiocb(TYPED((struct kiocb *)kiocb), source);
    if (stamp->operation & config.swap_flag)
        source->content = CONTENT_SWAP;
    if (source->content || !stamp->bytes)
        return;

    bool is_file_data = PROBE(bio, bi_iter.bi_size) && PROBE(bio, bi_io_vec) &&
                        locate_in_page_cache(stamp->subject, 0, source);

    if (!is_file_data && (stamp->flags & STAMP_BY_JBD2))
        source->content = CONTENT_JOURNAL;
    else if (flags & BLOCK_META)
        source->content = CONTENT_METADATA;
    else if (source->file)
        source->content = flags & BLOCK_READAHEAD ? CONTENT_READAHEAD : CONTENT_DATA;
}

/* The bio must not have ended yet. */
__noinline int send_bio_fact(u32 token, u32 flags)
{
    const struct stamp *stamp = entry_in(&stamps, token - 1);
    struct bio_source source = {0};

    if (!stamp)
        return 0;

    const struct bio *bio = (const struct bio *)stamp->subject;
    bool is_command = stamp->flags & BIO_COMMAND;
    u32 queued_on = stamp->flags & BIO_CLONED ? (u32)stamp->queued_on : disk_of(stamp->queued_on);
    u32 cgroup = !is_command && bpf_core_field_exists(bio->bi_blkg)
                     ? (u32)name_cgroup((u64)PROBE(bio, bi_blkg, blkcg, css.cgroup))
                     : 0;

    u32 priority = is_command ? 0 : READ(bio, bi_ioprio) >> PRIORITY_CLASS_SHIFT;

    find_content(stamp, &source);

    struct event *event = fact_begin(FACT_BIO, stamp->thread, sizeof(struct bio_fact));

    if (!event)
        return 0;

    struct bio_fact *fact = (struct bio_fact *)(event + 1);

    fact->queue_ns = stamp->queue_ns;
    fact->admitted_ns = stamp->admitted_ns;
    fact->issue_ns = stamp->issue_ns;
    fact->data_done_ns = stamp->data_done_ns;
    fact->block.bio = token;
    fact->block.sector = fact->queued_sector = stamp->queued_sector;
    fact->block.bytes = stamp->bytes;
    fact->block.device = stamp->device ? stamp->device : queued_on;
    describe_operation(&fact->block, stamp->operation, stamp->bytes);
    fact->block.flags |= source.flags;
    fact->block.content = source.content;
    fact->block.cgroup = cgroup;
    fact->block.file = source.file;
    fact->block.offset = source.offset;
    fact->queued_on = queued_on;
    fact->dirtier = stamp->flags & STAMP_BUFFERED ? stamp->owner : 0;
    fact->request_bytes = stamp->request_bytes;
    fact->error = stamp->error;
    fact->priority = priority;
    fact->parent = stamp->parent;
    fact->request = stamp->request;
    fact->flags = (stamp->flags & STAMP_FACT_FLAGS) | flags;
    fact_commit(event, sizeof(*fact));
    return 0;
}

/* Returns the next bio of its request, or zero after the last that has ended. */
__noinline u64 send_if_ended(u64 subject)
{
    struct stamp *stamp = find_stamp(subject);

    if (stamp && !stamp->has_ended)
        return 0;
    if (stamp) {
        send_bio_fact(stamp->token, 0);
        stamp->subject = 0;
    }
    return stamp && !stamp->request ? 0 : address_of(READ((struct bio *)subject, bi_next));
}

__noinline u64 send_ended_group(u64 subject)
{
    for (u32 i = 0; i < MEMBER_GROUP && subject; i++)
        subject = send_if_ended(subject);
    return subject;
}

/* Naming a bio's file takes nearly all of the stack, so this is for a program that uses little. */
static __always_inline int send_ended(u64 subject)
{
    for (u32 group = 0; group < MEMBER_GROUP && subject; group++)
        subject = send_ended_group(subject);
    return 0;
}

/* A stamp outlives its bio if the kernel skipped the probe for its end. */
__noinline int send_if_pending(u32 index, u64 before_ns)
{
    struct stamp *stamp = entry_in(&stamps, index);
    u64 subject = stamp ? stamp->subject : 0;

    if (!subject || !stamp->queue_ns || stamp->queue_ns > before_ns)
        return 0;
    if ((stamp->flags & (BIO_COMMAND | BIO_CLONED)) || stamp->data_done_ns ||
        (PROBE((struct bio *)subject, bi_flags) & config.unfinished_flag))
        return send_bio_fact(index + 1, BIO_PENDING);
    __sync_val_compare_and_swap(&stamp->subject, subject, 0);
    return 0;
}

__noinline int send_pending_group(u32 first, u64 before_ns)
{
    for (u32 i = 0; i < SCAN_GROUP; i++) {
        const struct stamp *stamp = entry_in(&stamps, first + i);

        if (stamp && stamp->subject)
            send_if_pending(first + i, before_ns);
    }
    return 0;
}

static __always_inline void send_pending_bios(void)
{
    u64 before_ns = bpf_ktime_get_ns() - shared.limits.call_ns;

    for (u32 first = 0; first < STAMP_SLOTS; first += SCAN_GROUP)
        send_pending_group(first, before_ns);
}
