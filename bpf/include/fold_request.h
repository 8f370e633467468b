/* A request's insert, issue and completion as steps: see fold.h. */
#pragma once

#include "bpf/include/bios.h"
#include "bpf/include/fold.h"

/* Whether the request is a read or a write, and its event would say just what the record does. */
static __always_inline bool is_as_recorded(const struct event *record,
                                           const struct request *request, u64 bio, u32 device)
{
    const struct folded_request *known = &record->folded_request;
    u32 bytes = request->__data_len;
    u32 flags = request->cmd_flags;

    if (known->bio != bio || known->device != device || known->sector != request->__sector)
        return false;
    if (known->bytes != bytes || !is_transfer(flags, bytes))
        return false;
    return known->flags == stable_flags(flags) && known->op == transfer_op(flags);
}

/* For an insert or an issue by the thread that got the request, which has named itself by then. */
static __always_inline bool fold_request_step(struct ring *ring, enum event_kind kind,
                                              const struct request *request, u64 bio, u32 device,
                                              u32 priority)
{
    u32 thread = (u32)bpf_get_current_task_btf()->pid;
    u64 hint = ONCE(*bio_hint(ring, bio));
    struct event *record = hinted_record(ring, hint);
    struct folded_request *steps = &record->folded_request;

    if (!record_is(record, EVENT_BLOCK_GET_REQUEST) &&
        !(kind == EVENT_BLOCK_ISSUE && record_is(record, EVENT_FOLDED_REQUEST) &&
          steps->request == address_of(request) && !(steps->issue_ns | steps->complete_ns)))
        return false;
    if (record->thread != thread || !is_noted_as_named(ring, thread) ||
        !is_as_recorded(record, request, bio, device) || !fold_lock(ring, hint))
        return false;

    u64 now = bpf_ktime_get_ns();
    u32 step_ns = step_until(now, record, steps->insert_ns);

    if (step_ns) {
        steps->request = address_of(request);
        *(kind == EVENT_BLOCK_ISSUE ? &steps->issue_ns : &steps->insert_ns) = step_ns;
        if (kind == EVENT_BLOCK_INSERT)
            steps->priority = priority;
        record->kind = EVENT_FOLDED_REQUEST;
    }
    fold_unlock(ring);
    return step_ns;
}

/* For the one completion of all of a request's bytes, without an error. */
static __always_inline bool fold_completion(struct ring *ring, const struct request *request,
                                            u64 bio, u32 device, u32 bytes)
{
    if (bytes != request->__data_len || (request->rq_flags & config.flush_sequence_flag))
        return false;

    u64 hint = ONCE(*bio_hint(ring, bio));
    struct event *record = hinted_record(ring, hint);
    struct folded_request *steps = &record->folded_request;

    if (!record_is(record, EVENT_FOLDED_REQUEST) && !record_is(record, EVENT_BLOCK_ISSUE))
        return false;
    if (steps->request != address_of(request) || steps->complete_ns ||
        !is_as_recorded(record, request, bio, device) || !fold_lock(ring, hint))
        return false;

    u64 now = bpf_ktime_get_ns();
    u32 step_ns = step_until(now, record, steps->insert_ns + steps->issue_ns);

    steps->complete_ns = step_ns;
    if (step_ns && record->kind == EVENT_BLOCK_ISSUE)
        record->kind = EVENT_FOLDED_ISSUE;
    fold_unlock(ring);
    return step_ns;
}
