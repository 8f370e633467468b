/* The block layer: every action that blktrace has, with the identities that it lacks. */
#pragma once

#include "bpf/include/bios.h"
#include "bpf/include/cdb.h"
#include "bpf/include/disks.h"
#include "bpf/include/fold_request.h"
#include "bpf/include/introduce.h"

enum {
    MEMBER_GROUPS = 32, /* twice nested: up to 5,120 bios in a request */
};

static __always_inline void describe_bio(struct block_event *block, const struct bio *bio,
                                         u32 device)
{
    u32 bytes = bio->bi_iter.bi_size;

    block->bio = (u64)bio;
    block->device = device;
    block->sector = bio->bi_iter.bi_sector;
    block->bytes = bytes;
    describe_operation(block, bio->bi_opf, bytes);
}

static __always_inline void describe_request(struct block_event *block,
                                             const struct request *request, u32 device)
{
    u32 bytes = request->__data_len;

    block->request = (u64)request;
    block->device = device;
    block->sector = request->__sector;
    block->bytes = bytes;
    describe_operation(block, request->cmd_flags, bytes);
}

/* Zero in an interrupt. A bio's submitter is named in full as it queues it. */
static __always_inline u32 passing_thread(const struct ring *ring, const void *context)
{
    struct task_struct *task = bpf_get_current_task_btf();

    if (is_named(ring, task))
        return (u32)task->pid;
    return in_interrupt(context, task) ? 0 : introduce(task);
}

static __always_inline struct event *begin_bio_event(const u64 *context, enum event_kind kind,
                                                     const struct bio *bio)
{
    struct ring *ring = this_ring();
    u32 device = disk_of_bio(ring, bio);

    if (!device)
        return NULL;

    u32 thread = passing_thread(ring, context);

    if (kind == EVENT_BLOCK_GET_REQUEST)
        hint_at_next(ring, bio_hint(ring, address_of(bio)));

    struct event *event = event_begin(ring, kind, thread);

    if (event)
        describe_bio(&event->block, bio, device);
    return event;
}

static __always_inline int send_bio_event(const u64 *context, enum event_kind kind)
{
    struct event *event = begin_bio_event(context, kind, (const struct bio *)context[0]);

    if (event)
        event_commit(event, kind);
    return 0;
}

struct member_walk {
    u64 request;
    u64 next;
    u64 end;
    bool of_flush;
};

/* Sends the next few members. Returns nonzero when there are no more. */
__noinline int send_some_members(struct member_walk *walk)
{
    struct ring *ring = this_ring();

    if (!ring || !walk || !walk->next || walk->next == walk->end)
        return 1;

    struct event *event = event_begin(ring, EVENT_BLOCK_MEMBERS, 0);

    if (!event) {
        walk->next = 0;
        return 1;
    }
    event->links.subject = walk->request;
    for (u32 link = 0; link < LINKS_PER_EVENT && walk->next && walk->next != walk->end; link++) {
        u64 bio = walk->next;

        if (walk->of_flush) {
            /* Its `bio` is gone once the data is written, but a flush sequence has just one. */
            bio = (u64)PROBE((struct request *)(walk->next - flush_link_offset()), biotail);
            walk->next = read_word(walk->next);
        } else {
            walk->next = (u64)PROBE((struct bio *)bio, bi_next);
        }
        event->links.links[link] = bio;
    }
    event_commit(event, EVENT_BLOCK_MEMBERS);
    return 0;
}

__noinline int send_member_group(struct member_walk *walk)
{
    for (int round = 0; round < MEMBER_GROUPS; round++)
        if (send_some_members(walk))
            return 1;
    return 0;
}

/* Merges do not name the request, so its own list at issue is the only authority. */
__noinline int send_members(u64 address)
{
    const struct request *request = (struct request *)address;
    struct member_walk walk;

    __builtin_memset(&walk, 0, sizeof(walk));
    walk.request = address;
    if ((PROBE(request, cmd_flags) & REQ_OP_BITS) == REQ_OP_FLUSH) {
        const struct blk_flush_queue *queue = PROBE(request, mq_hctx, fq);
        u64 running = BPF_CORE_READ_BITFIELD_PROBED(queue, flush_running_idx);

        walk.of_flush = true;
        walk.end = (u64)queue + OFFSET_OF(struct blk_flush_queue, flush_queue) +
                   running * bpf_core_type_size(struct list_head);
        walk.next = read_word(walk.end);
    } else {
        walk.next = (u64)PROBE(request, bio, bi_next);
    }
    for (int group = 0; group < MEMBER_GROUPS; group++)
        if (send_member_group(&walk))
            return 0;
    __sync_fetch_and_add(&shared.lists_cut, 1);
    return 0;
}

/* The SCSI probes see a command only after its issue, and may be off. */
__noinline int send_passthrough_cdb(u64 request)
{
    u64 queue_function = (u64)PROBE((struct request *)request, q, mq_ops, queue_rq);
    u64 command = driver_state_of(request);
    u64 bytes = command + shared.offsets[OFFSET_SCSI_CDB];
    struct ring *ring = this_ring();
    u64 words[CDB_WORDS];

    if (!ring || route_of(queue_function)->role != ROUTE_SCSI ||
        shared.offsets[OFFSET_SCSI_CDB] < 0)
        return 0;
    if (shared.offsets[OFFSET_SCSI_CDB_APART] >= 0)
        bytes = read_word(bytes);
    bpf_probe_read_kernel(words, sizeof(words), (const void *)bytes);
    send_cdb(ring, EVENT_BLOCK_CDB, request, words,
             (uint16_t)read_int(command + shared.offsets[OFFSET_SCSI_CDB_LENGTH]));
    return 0;
}

/* NULL too if the event could be folded. */
static __always_inline struct event *begin_request_event(const u64 *context, enum event_kind kind)
{
    const struct request *request = (const struct request *)context[0];
    const struct bio *bio = ONCE(request->bio); /* before any branch: see POINTER_IN */
    const struct bio *last = kind == EVENT_BLOCK_ISSUE ? ONCE(request->biotail) : NULL;
    u32 priority = kind == EVENT_BLOCK_INSERT ? ONCE(bio->bi_ioprio) >> PRIORITY_CLASS_SHIFT : 0;
    struct ring *ring = this_ring();
    u32 device = disk_of_queue(ring, request->q);

    if (!device)
        return NULL;
    if (config.folds &&
        (kind == EVENT_BLOCK_INSERT || (kind == EVENT_BLOCK_ISSUE && bio == last)) &&
        fold_request_step(ring, kind, request, address_of(bio), device, priority))
        return NULL;
    if (kind == EVENT_BLOCK_ISSUE &&
        (bio ? bio != last : (request->cmd_flags & REQ_OP_BITS) == REQ_OP_FLUSH))
        send_members(address_of(request));
    if (kind == EVENT_BLOCK_ISSUE && is_passthrough(request->cmd_flags)) {
        acting_thread(ring, context); /* no queue event has named its sender in full */
        send_passthrough_cdb(address_of(request));
    }

    u32 thread = passing_thread(ring, context);

    if (kind == EVENT_BLOCK_ISSUE)
        hint_at_next(ring, bio_hint(ring, address_of(bio)));

    struct event *event = event_begin(ring, kind, thread);

    if (event) {
        describe_request(&event->block, request, device);
        event->block.bio = (u64)bio;
        if (kind == EVENT_BLOCK_INSERT)
            event->block.priority = priority;
    }
    return event;
}

static __always_inline int send_request_event(const u64 *context, enum event_kind kind)
{
    struct event *event = begin_request_event(context, kind);

    if (event)
        event_commit(event, kind);
    return 0;
}

/* A bio may be the first sign of a call: a deferred one, a fault, or an io_uring worker's. */
static __always_inline int notice_call(u64 file, u32 is_read)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct ring *ring = this_ring();

    if (!ring || !current_is_selected(ring, task))
        return 0;

    u64 request = io_worker_request(task);

    if (request)
        return send_worker((u32)task->pid, request);
    confirm_deferred_call(ring);
    end_finished_fault(task, &ring->notes.call);
    if (ring->notes.call.phase == PHASE_NONE && is_read && is_in_fault(task))
        enter_fault(ring, task, file);
    return 0;
}

UNPREEMPTED(block_bio_queue, block_queue)
{
    const struct bio *bio = (const struct bio *)context[0];
    u64 pages = address_of(ONCE(bio->bi_io_vec)); /* before any branch: see POINTER_IN */
    struct ring *ring = this_ring();
    u32 device = disk_of_bio(ring, bio);

    if (!device)
        return 0;

    u32 cgroup = bio_cgroup(&ring->notes, bio);
    struct task_struct *task = bpf_get_current_task_btf();
    bool in_syscall = ring->notes.call.phase == PHASE_SYSCALL;
    u32 thread = in_syscall || !task->pid ? (u32)task->pid : name_current(ring, task);
    struct bio_source source = {0};

    find_source(ring, task, bio, pages != 0, &source);
    if (layer_is_on(LAYER_CALLS) && !in_syscall && !(task->flags & PF_KTHREAD))
        notice_call(source.content == CONTENT_METADATA ? 0 : source.file,
                    !(bio->bi_opf & REQ_OP_BITS) && !(source.flags & BLOCK_DIRECT));

    struct event *event = event_begin(ring, EVENT_BLOCK_QUEUE, thread);

    if (!event)
        return 0;
    describe_bio(&event->block, bio, device);
    event->block.flags |= source.flags;
    event->block.content = source.content;
    event->block.cgroup = cgroup;
    event->block.file = source.file;
    event->block.offset = source.offset;
    event_commit(event, EVENT_BLOCK_QUEUE);
    return 0;
}

UNPREEMPTED(block_getrq, block_get_request)
{
    return send_bio_event(context, EVENT_BLOCK_GET_REQUEST);
}

UNPREEMPTED(block_bio_backmerge, block_back_merge)
{
    return send_bio_event(context, EVENT_BLOCK_BACK_MERGE);
}

UNPREEMPTED(block_bio_frontmerge, block_front_merge)
{
    return send_bio_event(context, EVENT_BLOCK_FRONT_MERGE);
}

UNPREEMPTED(block_split, block_split)
{
    const struct bio *bio = (const struct bio *)context[0];
    u32 rest = (u32)context[1]; /* the kernel cuts it to 32 bits */
    u64 original = chained_to(bio);
    struct event *event = begin_bio_event(context, EVENT_BLOCK_SPLIT, bio);

    if (!event)
        return 0;

    u64 sector = event->block.sector;

    event->block.rest_sector = sector + (u32)(rest - (u32)sector);
    if (rest != (u32)sector)
        event->block.original = original;
    event_commit(event, EVENT_BLOCK_SPLIT);
    return 0;
}

static __always_inline int finish_remap(struct event *event, const u64 *context,
                                        enum event_kind kind)
{
    if (event) {
        event->block.from_device = (u32)context[1];
        event->block.from_sector = context[2];
        event_commit(event, kind);
    }
    return 0;
}

UNPREEMPTED(block_bio_remap, block_remap)
{
    struct event *event = begin_bio_event(context, EVENT_BLOCK_REMAP, (struct bio *)context[0]);

    return finish_remap(event, context, EVENT_BLOCK_REMAP);
}

SEC("tp_btf/block_rq_remap")
int block_request_remap(u64 *context)
{
    struct event *event = begin_request_event(context, EVENT_BLOCK_REQUEST_REMAP);

    return finish_remap(event, context, EVENT_BLOCK_REQUEST_REMAP);
}

UNPREEMPTED(block_rq_merge, block_request_merge)
{
    return send_request_event(context, EVENT_BLOCK_REQUEST_MERGE);
}

UNPREEMPTED(block_rq_insert, block_insert)
{
    return send_request_event(context, EVENT_BLOCK_INSERT);
}

UNPREEMPTED(block_rq_issue, block_issue)
{
    return send_request_event(context, EVENT_BLOCK_ISSUE);
}

SEC("tp_btf/block_rq_requeue")
int block_requeue(u64 *context)
{
    return send_request_event(context, EVENT_BLOCK_REQUEUE);
}

/* By its last completion a write may have no bytes left, and yet be no empty flush. */
static __always_inline void recognise_spent_write(struct block_event *block, const struct bio *bio,
                                                  u64 sector)
{
    if (FOLLOW(bio, bi_io_vec)) {
        block->op = OP_WRITE;
        block->flags &= ~BLOCK_EMPTY;
        block->sector = sector;
    }
}

UNPREEMPTED(block_rq_complete, block_complete)
{
    const struct request *request = (const struct request *)context[0];
    u64 bio = address_of(ONCE(request->bio)); /* before any branch: see POINTER_IN */
    struct ring *ring = this_ring();
    u32 device = disk_of_queue(ring, request->q);

    if (!device)
        return 0;
    /* Interrupts are threads here. Once named, their waits for a CPU are recorded. */
    if (kernel_is_realtime() && (bpf_get_current_task_btf()->flags & PF_KTHREAD))
        acting_thread(ring, context);

    u32 bytes = (u32)context[2];

    if (config.folds && !(uint8_t)context[1] &&
        fold_completion(ring, request, bio, device, bytes)) {
        ring->completions++;
        return 0;
    }

    /* Data in a flush sequence completes again after the flush; a flush command does not. */
    bool is_partial =
        bytes < request->__data_len || ((request->cmd_flags & REQ_OP_BITS) != REQ_OP_FLUSH &&
                                        (request->rq_flags & config.flush_sequence_flag));
    struct event *event = event_begin(ring, EVENT_BLOCK_COMPLETE, 0);

    ring->completions += !is_partial;
    if (!event)
        return 0;

    struct block_event *block = &event->block;

    describe_request(block, request, device);
    if (block->flags & BLOCK_EMPTY)
        recognise_spent_write(block, POINTER_IN(request, bio), request->__sector);
    if (is_partial)
        block->flags |= BLOCK_MORE;
    /* A request that its driver rejects has had no issue to name its bio. */
    if (!bytes || (uint8_t)context[1])
        block->bio = bio;
    block->bytes = bytes;
    if ((uint8_t)context[1])
        block->error =
            config.status_is_errno ? (int32_t)context[1] : status_error((uint8_t)context[1]);
    event_commit(event, EVENT_BLOCK_COMPLETE);
    return 0;
}

UNPREEMPTED(block_bio_complete, block_bio_complete)
{
    const struct bio *bio = (const struct bio *)context[1];
    struct ring *ring = this_ring();
    u32 device = disk_of_queue(ring, (const struct request_queue *)context[0]);

    /* NVMe multipath reports one bio of each request, which by then belongs to the path. */
    if (!device || disk_of_bio(ring, bio) != device)
        return 0;

    u64 original = chained_to(bio);
    struct event *event = event_begin(ring, EVENT_BLOCK_BIO_COMPLETE, 0);

    if (!event)
        return 0;
    describe_bio(&event->block, bio, device);
    if (event->block.flags & BLOCK_EMPTY)
        recognise_spent_write(&event->block, TYPED(bio), bio->bi_iter.bi_sector);
    event->block.original = original;
    event->block.error = status_error(bio->bi_status);
    event_commit(event, EVENT_BLOCK_BIO_COMPLETE);
    return 0;
}

static __always_inline int send_queue_event(const u64 *context, enum event_kind kind, u32 depth)
{
    struct ring *ring = this_ring();
    u32 device = disk_of_queue(ring, (const struct request_queue *)context[0]);
    struct event *event = device ? event_begin(ring, kind, passing_thread(ring, context)) : NULL;

    if (event) {
        event->block.device = device;
        event->block.depth = depth;
        event_commit(event, kind);
    }
    return 0;
}

UNPREEMPTED(block_plug, block_plug)
{
    return send_queue_event(context, EVENT_BLOCK_PLUG, 0);
}

UNPREEMPTED(block_unplug, block_unplug)
{
    bool is_explicit = (bool)context[2];

    return send_queue_event(context, is_explicit ? EVENT_BLOCK_UNPLUG : EVENT_BLOCK_UNPLUG_ON_SLEEP,
                            (u32)context[1]);
}
