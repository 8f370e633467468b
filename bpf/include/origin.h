/* Where a bio comes from: the bio above it, or a range of a file. */
#pragma once

#include "bpf/include/call.h"

enum {
    FUNCTION_NAME_BYTES = 48,
    MAX_STRIPE_MEMBERS = 24,
    JBD2_COMM = 0x2f3264626aLL, /* "jbd2/" */
    JBD2_COMM_MASK = 0xffffffffffLL,
};

/*
 * Functions are told by name, which needs neither /proc/kallsyms nor the module at load time.
 * Returns an index into the routes, whose first is for any other function.
 */
__noinline u32 learn_route(u64 function)
{
    static const char format[] = "%ps";
    char name[FUNCTION_NAME_BYTES] = {0};
    u32 hash = 0;
    u32 index;

    bpf_snprintf(name, sizeof(name), format, &function, sizeof(function));
    /* A space starts the module's name, and a dot the compiler's suffix. */
    for (u32 i = 0; i < sizeof(name) && name[i] > '.'; i++)
        hash = function_hash_step(hash, name[i]);
    for (index = MAX_ROUTES - 1; index > 0; index--)
        if (shared.routes[index].function_hash == hash)
            break;
    shared.route_cache[(function >> 4) & (ROUTE_CACHE_SLOTS - 1)] = function << 8 | index;
    return index;
}

static __always_inline const struct route *route_of(u64 function)
{
    u64 cached = shared.route_cache[(function >> 4) & (ROUTE_CACHE_SLOTS - 1)];

    if ((cached ^ function << 8) >> 8)
        cached = learn_route(function);
    return &shared.routes[cached & (MAX_ROUTES - 1)];
}

static __always_inline u64 follow_route(const struct route *route, u64 address)
{
#pragma unroll
    for (u32 hop = 0; hop < MAX_HOPS; hop++)
        if (hop < route->hop_count)
            address = read_word(address + route->hops[hop]);
    return route->hop_count ? address : 0;
}

__noinline u64 bio_made_from(u64 bio)
{
    const struct route *route = route_of((u64)PROBE((struct bio *)bio, bi_end_io));

    if (route->role != ROUTE_CLONE && route->role != ROUTE_CHAINED)
        return 0;
    return follow_route(route, bio);
}

/* Drivers clone in steps, and only the model knows which step was itself queued. */
__noinline int send_ancestors(u64 bio, u64 ancestor)
{
    struct ring *ring = this_ring();
    struct event *event = ring && ancestor ? event_begin(ring, EVENT_BLOCK_ANCESTORS, 0) : NULL;

    if (!event)
        return 0;
    event->links.subject = bio;
    for (u32 link = 0; link < LINKS_PER_EVENT && ancestor; link++) {
        event->links.links[link] = ancestor;
        ancestor = bio_made_from(ancestor);
    }
    event_commit(event, EVENT_BLOCK_ANCESTORS);
    return 0;
}

/* The first of the array's bios that waits on one member of a stripe, or zero. */
static __always_inline u64 bio_waiting_on(u64 member, bool is_write)
{
    if (is_write)
        return read_word(member + shared.offsets[OFFSET_MEMBER_WRITTEN]);
    return read_word(member + shared.offsets[OFFSET_MEMBER_TO_READ])
               ?: read_word(member + shared.offsets[OFFSET_MEMBER_TO_WRITE]);
}

__noinline u64 bio_waiting_on_stripe(u64 stripe, u32 is_write)
{
    u32 disks = read_int(stripe + shared.offsets[OFFSET_STRIPE_DISKS]);
    u64 member = stripe + shared.offsets[OFFSET_STRIPE_MEMBERS];
    u64 waiting = 0;

    for (u32 i = 0; i < MAX_STRIPE_MEMBERS && i < disks && !waiting; i++) {
        waiting = bio_waiting_on(member, is_write);
        member += shared.offsets[OFFSET_NEXT_MEMBER];
    }
    return waiting;
}

/*
 * A member's bio lies within its part of the stripe. Parity, and what is read to compute it, has no
 * bio of the array waiting on that part, and is charged to one that waits on another.
 */
__noinline u32 send_stripe_ancestors(u64 bio, u64 stripe, u32 is_write)
{
    u32 size = (u32)shared.offsets[OFFSET_NEXT_MEMBER];

    if ((int32_t)size <= 0 || shared.offsets[OFFSET_STRIPE_MEMBERS] < 0)
        return 0;

    u64 member = bio - (bio - stripe - shared.offsets[OFFSET_STRIPE_MEMBERS]) % size;
    u64 own = bio_waiting_on(member, is_write);
    u64 other = own ? 0 : bio_waiting_on_stripe(stripe, is_write);

    send_ancestors(bio, own | other);
    return other ? BLOCK_APPROXIMATE : 0;
}

struct bio_source {
    u64 file;
    u64 offset;
    u32 flags; /* enum block_flag */
    u32 content;
};

SUBPROGRAM int locate_in_kiocb(const struct kiocb *kiocb, struct bio_source *source)
{
    const struct file *file = FOLLOW(kiocb, ki_filp);
    const struct inode *inode = FOLLOW(file, f_inode);
    struct file_identity identity;

    identify_file(inode, &identity);
    if (!inode)
        return 0;
    /* The submitter's call may not be recorded, and so may not have named it. */
    if (file_lacks_name(identity.id))
        name_open_file(file, inode, identity.id);
    source->file = identity.id;
    source->offset = FOLLOW(kiocb, ki_pos);
    return 0;
}

__noinline int send_origin(u64 bio, u64 waiter, u32 throttled)
{
    struct ring *ring = this_ring();

    if (waiter)
        mention_task(waiter);

    struct event *event = ring ? event_begin(ring, EVENT_BLOCK_ORIGIN, 0) : NULL;

    if (event) {
        event->origin.bio = bio;
        event->origin.thread = thread_id(waiter);
        event->origin.throttled = throttled;
        event_commit(event, EVENT_BLOCK_ORIGIN);
    }
    return 0;
}

/* No tracepoint precedes a cgroup's throttle, but the work that ends it can be recognised. */
static __always_inline bool is_releasing_throttled(const struct task_struct *task)
{
    if (!(task->flags & PF_WQ_WORKER) || POINTER_IN(task, bio_list) ||
        !bpf_core_field_exists(task->worker_private))
        return false;

    const struct worker *worker = PROBE((struct kthread *)task->worker_private, data);

    return route_of((u64)PROBE(worker, current_func))->role == ROUTE_THROTTLE;
}

/* The pages of direct I/O are the application's buffer, and may name quite another file. */
SUBPROGRAM int locate_in_iomap(const struct bio *bio, const struct task_struct *task,
                               struct bio_source *source)
{
    const struct iomap_dio *dio = TYPED((struct iomap_dio *)bio->bi_private);
    const struct task_struct *waiter = FOLLOW(dio, submit.waiter);
    u64 before = FOLLOW(dio, size) - bio->bi_iter.bi_size;

    locate_in_kiocb(FOLLOW(dio, iocb), source);
    if (waiter == task && (config.iomap_counts_late || (int64_t)before >= 0)) {
        source->offset += config.iomap_counts_late ? FOLLOW(dio, size) : before;
        return 0;
    }
    /* A throttle held it back, and `size` has moved on to the call's later bios. */
    if (before)
        source->flags |= BLOCK_APPROXIMATE;
    if (waiter && waiter != task)
        send_origin(address_of(bio), address_of(waiter), false);
    return 0;
}

/* The file offset at which one of a bio's vectors starts; `mapping` is zero if it has none. */
static __always_inline u64 vector_offset(u64 vector, u64 *mapping)
{
    struct page_words folio;
    u64 page = read_folio_of(address_of(READ((struct bio_vec *)vector, bv_page)), &folio);

    *mapping = folio.mapping & 3 ? 0 : folio.mapping;
    if (!*mapping)
        return 0;
    return (folio.index + page) * config.page_bytes + READ((struct bio_vec *)vector, bv_offset);
}

__noinline int locate_in_page_cache(u64 address, u32 done, struct bio_source *source)
{
    const struct bio *bio = TYPED((struct bio *)address);
    u64 vectors = address_of(FOLLOW(bio, bi_io_vec));
    u32 first = FOLLOW(bio, bi_iter.bi_idx);
    struct file_identity identity;
    u64 mapping;
    u64 offset = vector_offset(vectors + first * bpf_core_type_size(struct bio_vec), &mapping);

    if (!source || !mapping)
        return 0;

    const struct inode *inode = READ((struct address_space *)mapping, host);
    u32 count = FOLLOW(bio, bi_vcnt);

    identify_file(inode, &identity);
    if (!file_is_used(inode, &identity, USE_EVIDENCE))
        return 0;
    name_inode(inode, identity.id);
    source->file = identity.id;
    source->offset = offset + done;
    if (count > first + 1) {
        u64 last = vectors + (count - 1) * bpf_core_type_size(struct bio_vec);
        u64 end = vector_offset(last, &mapping) + READ((struct bio_vec *)last, bv_len);

        if (end != source->offset + FOLLOW(bio, bi_iter.bi_size))
            source->flags |= BLOCK_APPROXIMATE;
    }
    return identity.type == MODE_REGULAR;
}

static __always_inline bool is_jbd2(const struct task_struct *task)
{
    return (task->flags & PF_KTHREAD) && (comm_word(task, 0) & JBD2_COMM_MASK) == JBD2_COMM;
}

static __always_inline void find_source(const struct ring *ring, const struct task_struct *task,
                                        const struct bio *bio, bool has_pages,
                                        struct bio_source *source)
{
    const struct open_call *call = &ring->notes.call;
    const struct route *route = route_of(address_of(bio->bi_end_io));
    u32 role = route->role;

    if (is_releasing_throttled(task))
        send_origin(address_of(bio), 0, true);
    if (role == ROUTE_CLONE) {
        send_ancestors(address_of(bio), bio_made_from(address_of(bio)));
        return;
    }
    if (role == ROUTE_STRIPE) {
        source->flags = send_stripe_ancestors(address_of(bio), address_of(bio->bi_private),
                                              bio->bi_opf & REQ_OP_BITS);
        return;
    }
    if (role == ROUTE_JOURNAL || role == ROUTE_METADATA) {
        source->content = role == ROUTE_JOURNAL ? CONTENT_JOURNAL : CONTENT_METADATA;
        return;
    }
    /* RAID 0 may pass on a piece of the very bio that it was given. */
    if (role == ROUTE_CHAINED)
        send_ancestors(address_of(bio), bio_made_from(address_of(bio)));
    if (bio->bi_opf & config.swap_flag) {
        source->content = CONTENT_SWAP;
        return;
    }
    if (!bio->bi_iter.bi_size || !has_pages)
        return;
    if (role >= ROUTE_IOMAP || (call->on_device && (call->flags & CALL_DIRECT))) {
        source->flags = BLOCK_DIRECT;
        source->content = CONTENT_DATA;
        if (role == ROUTE_IOMAP)
            locate_in_iomap(bio, task, source);
        else if (role == ROUTE_KIOCB)
            locate_in_kiocb(TYPED((struct kiocb *)follow_route(route, address_of(bio))), source);
        return;
    }

    bool is_file_data = locate_in_page_cache(address_of(bio), bio_vector_done(bio), source);
    u32 flags = bio->bi_opf >> REQ_FIRST_STABLE_FLAG;

    if (!is_file_data && is_jbd2(task))
        source->content = CONTENT_JOURNAL;
    else if (flags & BLOCK_META)
        source->content = CONTENT_METADATA;
    else if (source->file)
        source->content = flags & BLOCK_READAHEAD ? CONTENT_READAHEAD : CONTENT_DATA;
}
