/* Stamps each bio as it is queued and issued. At its end, a slow one is sent and a quick one
 * counted.
 */
#pragma once

#include "bpf/watch/owners.bpf.c"
#include "bpf/watch/sleepers.h"
#include "bpf/watch/stamps.h"

/* A clone is the work of whoever the bio above it is for. */
__noinline int inherit_stamp(u32 token)
{
    struct stamp *stamp = entry_in(&stamps, token - 1);

    if (!stamp)
        return 0;

    const struct bio *bio = (const struct bio *)stamp->subject;
    u32 role = route_of((u64)PROBE(bio, bi_end_io))->role;
    u64 above =
        role == ROUTE_STRIPE && shared.offsets[OFFSET_STRIPE_MEMBERS] >= 0
            ? bio_waiting_on_stripe((u64)PROBE(bio, bi_private), stamp->operation & REQ_OP_BITS)
            : bio_made_from(stamp->subject);

    if (role == ROUTE_JOURNAL)
        stamp->owner = 0;
    for (u32 link = 0; link < LINKS_PER_EVENT && above; link++) {
        const struct stamp *parent = find_stamp(above);

        if (parent && parent->queued_on != stamp->queued_on) {
            stamp->parent = parent->token;
            stamp->owner = parent->owner;
            stamp->flags |= parent->flags & (STAMP_WANTED | STAMP_BUFFERED);
            break;
        }
        above = bio_made_from(above);
    }
    return 0;
}

__noinline u32 dirtier_of_bio(u64 address)
{
    const struct bio *bio = TYPED((struct bio *)address);
    u64 vectors = address_of(FOLLOW(bio, bi_io_vec));
    u64 mapping = 0;
    u64 offset = vectors ? vector_offset(vectors + FOLLOW(bio, bi_iter.bi_idx) *
                                                       bpf_core_type_size(struct bio_vec),
                                         &mapping)
                         : 0;

    return mapping ? dirtier_of(mapping, offset) : 0;
}

static __always_inline bool writes_data(u32 operation)
{
    return (operation & (REQ_OP_BITS | BLOCK_META << REQ_FIRST_STABLE_FLAG)) == REQ_OP_WRITE;
}

UNPREEMPTED(block_bio_queue, watch_queue)
{
    const struct bio *bio = (const struct bio *)context[0];
    u64 block_device = address_of(ONCE(bio->bi_bdev));
    struct task_struct *task = bpf_get_current_task_btf();

    if (config.devices_chosen && !device_is_used(disk_of(block_device), USE_EVIDENCE))
        return 0;

    u32 thread = make_known(task);
    const struct sleeper *sleeper = sleeper_slot(thread);
    struct stamp *stamp = claim_stamp(address_of(bio));

    if (!stamp || !sleeper)
        return 0;
    stamp->queued_on = block_device;
    stamp->queued_sector = bio->bi_iter.bi_sector;
    stamp->bytes = bio->bi_iter.bi_size;
    stamp->operation = bio->bi_opf;
    stamp->thread = thread;
    stamp->owner = (u32)task->tgid;
    if (task->flags & PF_KTHREAD) {
        stamp->flags |=
            is_jbd2(task) * STAMP_BY_JBD2 | is_releasing_throttled(task) * BIO_THROTTLED;
        if ((stamp->flags & STAMP_BY_JBD2) || !stamp->bytes)
            stamp->owner = 0;
    }

    u32 dirtier =
        writes_data(stamp->operation) && stamp->bytes ? dirtier_of_bio(stamp->subject) : 0;

    if (dirtier) {
        stamp->owner = dirtier;
        stamp->flags |= STAMP_BUFFERED;
    }
    if ((task->flags & PF_KTHREAD) || POINTER_IN(task, bio_list))
        inherit_stamp(stamp->token);
    stamp->queue_ns = bpf_ktime_get_ns();
    if (sleeper->in_detail && sleeper->thread == thread &&
        stamp->queue_ns < sleeper->seen_ns + shared.limits.call_ns)
        stamp->flags |= STAMP_WANTED;
    return 0;
}

/* The front piece goes on as a bio of its own. */
UNPREEMPTED(block_split, watch_split)
{
    const struct bio *piece = (const struct bio *)context[0];
    u64 original = address_of((void *)chained_to(piece));
    struct stamp *rest = original ? find_stamp(original) : NULL;
    u32 bytes = piece->bi_iter.bi_size;
    struct stamp *stamp = rest && rest->bytes > bytes ? claim_stamp(address_of(piece)) : NULL;

    if (!stamp)
        return 0;

    uint16_t token = stamp->token;

    *stamp = *rest;
    stamp->subject = address_of(piece);
    stamp->token = token;
    stamp->bytes = bytes;
    rest->bytes -= bytes;
    rest->queued_sector += bytes >> 9;
    return 0;
}

/* A flush command has no bio. */
static __always_inline u64 subject_of(const struct request *request)
{
    return address_of(POINTER_IN(request, bio)) ?: address_of(request);
}

static __always_inline struct stamp *stamp_request(const struct request *request, u32 flags)
{
    struct stamp *stamp = claim_stamp(subject_of(request));

    if (stamp) {
        stamp->queued_sector = request->__sector;
        stamp->bytes = request->__data_len;
        stamp->operation = request->cmd_flags;
        stamp->flags = flags;
        stamp->queue_ns = bpf_ktime_get_ns();
    }
    return stamp;
}

SEC("tp_btf/block_rq_remap")
int watch_request_remap(u64 *context)
{
    struct stamp *stamp = stamp_request((const struct request *)context[0], BIO_CLONED);

    if (stamp) {
        stamp->queued_on = (u32)context[1];
        stamp->queued_sector = context[2];
    }
    return 0;
}

/* What happens to each bio of a request. */
struct member_step {
    u64 bio;
    u64 now;
    u64 admitted_ns;
    u32 device;
    u32 bytes; /* the request's, at its issue; at its end, those that are left to complete */
    int32_t error;
    uint16_t request;
    bool ends;
    bool flush_follows;
    bool is_slow;
};

static __always_inline void note_issue(struct stamp *stamp, const struct member_step *step)
{
    stamp->device = step->device;
    stamp->flags |= BIO_IN_REQUEST;
    /* NVMe multipath takes a bio back from a path that failed, and later makes a new request. */
    if (!stamp->issue_ns || step->admitted_ns > stamp->issue_ns) {
        stamp->issue_ns = step->now;
        stamp->admitted_ns = step->admitted_ns;
    }
}

static __always_inline bool is_slow(const struct stamp *stamp, u64 now, int32_t error)
{
    return now >= stamp->queue_ns + shared.limits.bio_ns || error ||
           (stamp->flags & (STAMP_WANTED | BIO_THROTTLED));
}

static __always_inline void end_bio(struct stamp *stamp, enum tally_user user,
                                    const struct member_step *step)
{
    struct block_event block;

    if (step->is_slow) {
        stamp->error = (int16_t)step->error;
        stamp->has_ended = true;
        return;
    }
    if (stamp->bytes || stamp->issue_ns || user == TALLY_BIOS) {
        describe_operation(&block, stamp->operation, stamp->bytes);
        add_to_tally(user, (struct work){stamp->owner, step->device, stamp->bytes,
                                         !stamp->request || stamp->request == stamp->token,
                                         block.op, stamp->flags & STAMP_BUFFERED, stamp->parent,
                                         stamp->issue_ns ?: stamp->queue_ns, step->now});
    }
    stamp->subject = 0;
}

/* Returns nonzero when there are no more. */
__noinline int step_member(struct member_step *step)
{
    if (!step || !step->bio)
        return 1;

    struct stamp *stamp = find_stamp(step->bio);
    u32 bytes = READ((struct bio *)step->bio, bi_iter.bi_size);

    step->bio = address_of(READ((struct bio *)step->bio, bi_next));
    if (step->ends) {
        if (bytes > step->bytes)
            return 1;
        step->bytes -= bytes;
    }
    if (!stamp)
        return 0;
    if (!step->ends) {
        note_issue(stamp, step);
        stamp->request = step->request;
        stamp->request_bytes = step->bytes;
    } else if (step->flush_follows) {
        stamp->data_done_ns = step->now;
    } else {
        end_bio(stamp, TALLY_REQUESTS, step);
    }
    return 0;
}

__noinline int step_member_group(struct member_step *step)
{
    for (int i = 0; i < MEMBER_GROUP; i++)
        if (step_member(step))
            return 1;
    return 0;
}

__noinline int step_members(struct member_step *step)
{
    for (int group = 0; group < MEMBER_GROUP; group++)
        if (step_member_group(step))
            return 0;
    __sync_fetch_and_add(&shared.lists_cut, 1);
    return 0;
}

UNPREEMPTED(block_rq_issue, watch_issue)
{
    const struct request *request = (const struct request *)context[0];
    u64 bio = address_of(ONCE(request->bio));
    u64 last = address_of(ONCE(request->biotail));
    struct member_step step = {
        .admitted_ns = request->start_time_ns,
        .device = disk_number(request->q->disk),
    };

    if (!step.device || !device_is_used(step.device, USE_EVIDENCE))
        return 0;

    struct stamp *stamp = bio ? find_stamp(bio) : NULL;

    if (!stamp)
        stamp = stamp_request(request, BIO_COMMAND);
    if (!stamp)
        return 0;
    step.now = bpf_ktime_get_ns();
    if (!bio || bio == last) {
        note_issue(stamp, &step);
        return 0;
    }

    struct member_step all = step;

    all.bio = bio;
    all.bytes = request->__data_len;
    all.request = stamp->token;
    return step_members(&all);
}

/* Returns its subject if it was slow. */
SUBPROGRAM u64 end_request(const struct request *request, u64 status, u32 bytes)
{
    u64 bio = address_of(ONCE(request->bio));
    u64 subject = bio ?: address_of(request);
    struct stamp *stamp = find_stamp(subject);

    if (!stamp)
        return 0;
    /* An empty flush, or one that its driver rejects, is never issued. */
    if (!stamp->device) {
        stamp->device = disk_number(POINTER_IN(request, q)->disk);
        stamp->admitted_ns = request->start_time_ns;
        stamp->flags |= BIO_IN_REQUEST;
    }

    struct member_step step = {.now = bpf_ktime_get_ns(), .device = stamp->device};
    bool flush_follows = bio && (request->rq_flags & config.flush_sequence_flag);

    if ((uint8_t)status)
        step.error = config.status_is_errno ? (int32_t)status : status_error((uint8_t)status);
    step.is_slow = is_slow(stamp, step.now, step.error);
    if (!bio || (!stamp->request && !flush_follows && bytes >= request->__data_len)) {
        end_bio(stamp, TALLY_REQUESTS, &step);
        return step.is_slow ? subject : 0;
    }

    struct member_step all = step;

    all.bio = bio;
    all.bytes = bytes;
    all.ends = true;
    all.flush_follows = flush_follows;
    step_members(&all);
    return step.is_slow ? subject : 0;
}

UNPREEMPTED(block_rq_complete, watch_complete)
{
    return send_ended(end_request((const struct request *)context[0], context[1], (u32)context[2]));
}

SUBPROGRAM u64 end_stacked_bio(const struct bio *bio)
{
    struct stamp *stamp = find_stamp(address_of(bio));

    /* NVMe multipath reports a bio just before its request ends. */
    if (!stamp || stamp->device)
        return 0;

    struct member_step step = {
        .now = bpf_ktime_get_ns(),
        .device = disk_of(stamp->queued_on),
        .error = status_error(bio->bi_status),
    };

    step.is_slow = is_slow(stamp, step.now, 0);
    end_bio(stamp, TALLY_BIOS, &step);
    return step.is_slow ? address_of(bio) : 0;
}

UNPREEMPTED(block_bio_complete, watch_bio_complete)
{
    u64 subject = end_stacked_bio((const struct bio *)context[1]);

    if (subject)
        send_if_ended(subject);
    return 0;
}
