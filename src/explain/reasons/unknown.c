/* Time that the trace does not explain. Each says why not, and what to record instead. */
#include "explain/reasons/families.h"

const struct reason unknown_sleep = {
    .id = "unknown.sleep",
    .stage = STAGE_UNKNOWN,
    .text = "asleep, for a reason that is not in the table",
    .sentence =
        "asleep[ in {function}], for a reason that iotrail does not know[, until {other} woke it]",
};

static bool traced_some_devices(const struct model *model, const struct cause *cause UNUSED)
{
    vec_for_each (device, &model_catalog(model)->devices)
        if ((*device)->flags & DEVICE_CHOSEN)
            return true;
    return false;
}

static bool lacks_block_events(const struct model *model, const struct cause *cause UNUSED)
{
    return !model_sees(model, EVENT_BLOCK_QUEUE) || !model_sees(model, EVENT_BLOCK_COMPLETE);
}

const struct reason unknown_io = {
    .id = "unknown.io_wait",
    .stage = STAGE_UNKNOWN,
    .text = "a wait for I/O that is tied to no request",
    .sentence = "in a wait for I/O[, in {function},] that could not be tied to a request",
    .advice =
        (const struct advice[]){
            {lacks_block_events, "Record the block layer's queue and completion events too."},
            {traced_some_devices, "It may be on another device. Record without -d."},
            {0},
        },
};

/* It shows only when the worker is not known. */
const struct reason unknown_worker = {
    .id = "unknown.worker",
    .stage = STAGE_UNKNOWN,
    .text = "a kernel worker that could not be followed",
    .sentence = "waiting[ in {function}] for a kernel worker that could not be followed",
    .frames = "wb_wait_for_completion inode_wait_for_writeback __inode_wait_for_writeback "
              "__flush_work flush_work xfs_btree_split",
    .match = MATCH_CONTEXT,
    .follow = FOLLOW_WORKER,
};

const struct reason unknown_gap = {
    .id = "unknown.between_ios",
    .stage = STAGE_UNKNOWN,
    .text = "between I/Os, with no thread to ask",
    .sentence = "with none of its I/O in flight, and no thread that the trace ties to it",
    .advice = (const struct advice[]){{NULL, "If it is io_uring's, see whether it was linked to an "
                                             "earlier request, or drained the ring."},
                                      {0}},
};

const struct reason unknown_lost = {
    .id = "unknown.events_lost",
    .stage = STAGE_UNKNOWN,
    .text = "events were lost",
    .sentence = "while events were being lost",
    .advice =
        (const struct advice[]){{NULL, "Record again with a larger --buffer, or select less."},
                                {0}},
};

const struct reason unknown_dropped = {
    .id = "unknown.evidence_dropped",
    .stage = STAGE_UNKNOWN,
    .text = "the evidence was dropped to bound memory",
    .sentence = "for which the evidence was dropped, to bound memory",
};

static bool is_imported(const struct model *model, const struct cause *cause UNUSED)
{
    return model_info(model)->links_inferred;
}

static const struct advice scheduler_advice[] = {
    {is_imported, "Record sched:sched_switch and sched:sched_waking on all CPUs (perf record -a), "
                  "or use 'iotrail record'."},
    {0},
};

const struct reason unknown_not_recorded = {
    .id = "unknown.not_recorded",
    .stage = STAGE_UNKNOWN,
    .text = "not all of the thread's sleeps were recorded",
    .sentence = "in which the trace does not show whether it ran or slept",
    .advice = scheduler_advice,
};

const struct reason unknown_no_wakeup = {
    .id = "unknown.no_wakeup",
    .stage = STAGE_UNKNOWN,
    .text = "asleep, with no wake-up in the trace",
    .sentence = "asleep[ in {function}], with no wake-up in the trace to say what for",
    .advice = scheduler_advice,
};

const struct reason unknown_end_unseen = {
    .id = "unknown.no_switch",
    .stage = STAGE_UNKNOWN,
    .text = "awake, but not seen to get a CPU",
    .sentence = "awake, but the trace does not show when it got a CPU",
    .advice = scheduler_advice,
};

const struct reason unknown_no_issue = {
    .id = "unknown.no_issue",
    .stage = STAGE_UNKNOWN,
    .text = "in the queue or on the device",
    .sentence = "in the queue of {device} or on it; without the issue event they look alike",
    .advice = (const struct advice[]){{NULL, "Record block_rq_issue (action D) too."}, {0}},
};

const struct reason unknown_open = {
    .id = "unknown.still_open",
    .stage = STAGE_UNKNOWN,
    .text = "not heard from yet",
    .sentence = "since its thread was last heard from",
};

const struct reason *const unknown_reasons[] = {
    &unknown_sleep,      &unknown_io,       &unknown_worker,       &unknown_gap,
    &unknown_lost,       &unknown_dropped,  &unknown_not_recorded, &unknown_no_wakeup,
    &unknown_end_unseen, &unknown_no_issue, &unknown_open,         NULL,
};
