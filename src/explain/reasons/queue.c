/* A request before the device has it: waiting for a tag, in the queue, or for the queue to run. */
#include "base/units.h"
#include "explain/reason_table.h"
#include "explain/reasons/conditions.h"
#include "explain/reasons/device_advice.h"
#include "explain/reasons/families.h"
#include "explain/reasons/rivals.h"
#include "model/evidence/device_load.h"
#include "model/evidence/evidence.h"
#include "model/settings.h"

/* Longer than a scheduler idles for, or a plug is held. */
#define STOPPED_NS (100 * NS_PER_MS)

static const struct reason queue_recovery = {
    .id = "queue.recovery",
    .stage = STAGE_QUEUE,
    .text = "another command's timeout, and the recovery from it",
    .sentence = "in the queue of {device}, behind a command that timed out",
    .advice = (const struct advice[]){{NULL, TIMEOUT_ADVICE}, {0}},
};

static const struct reason queue_stopped = {
    .id = "queue.stopped",
    .stage = STAGE_QUEUE,
    .text = "a device that takes no requests, as during a reset",
    .sentence = "in the queue of {device}, which finished nothing meanwhile",
    .advice =
        (const struct advice[]){
            {NULL, "Look in the kernel log for a reset, a lost path or error recovery, "
                   "and at other disks on the same adapter."},
            {0},
        },
};

static const struct reason queue_adapter = {
    .id = "queue.adapter",
    .stage = STAGE_QUEUE,
    .text = "another disk on the same SCSI adapter",
    .sentence = "in the queue of {device}, while {culprit}, on the same adapter, was stuck on a "
                "command",
    .advice =
        (const struct advice[]){
            {NULL, "An adapter's disks share its slots, and all wait while it recovers one of "
                   "them. 'iotrail commands' shows what {culprit} was doing."},
            {0},
        },
};

static const struct reason queue_zone = {
    .id = "queue.zone",
    .stage = STAGE_QUEUE,
    .text = "earlier writes to the same zone",
    .sentence = "for its turn in a zone of {device}, which takes one write at a time"
                "[, behind {ahead}]",
    .advice =
        (const struct advice[]){
            /* Tried in tests/guest/test_block_stalls.py */
            {NULL, "More writes in flight to one zone only queue up. Write to several zones."},
            {0},
        },
};

static bool is_idle_class(const struct model *model UNUSED, const struct cause *cause)
{
    return cause->bio->priority == PRIORITY_IDLE;
}

static const struct reason queue_priority = {
    .id = "queue.priority",
    .stage = STAGE_QUEUE,
    .text = "requests with a higher I/O priority",
    .sentence = "in the queue of {device} behind {ahead}, which had a higher I/O priority",
    .advice =
        (const struct advice[]){
            /* Documentation/block/ioprio.rst, "Scheduling classes" */
            {is_idle_class, "Its I/O is in the idle class, which waits for everyone else. Run it "
                            "under 'ionice -c2'."},
            {NULL, "The I/O of {culprit} is in the real-time class, which always goes first. Run "
                   "that under 'ionice -c2'."},
            {0},
        },
};

static bool is_outranked(const struct model *model, const struct cause *cause)
{
    unsigned own = cause->bio->priority ? cause->bio->priority : PRIORITY_BEST_EFFORT;
    unsigned rivals = cause->load.priority ? cause->load.priority : PRIORITY_BEST_EFFORT;

    return cause->load_role == LOAD_RIVAL && rivals < own && cause->reason == &queue_scheduler &&
           device_has_priorities(model, cause->device);
}

static bool is_behind_timeout(const struct cause *cause)
{
    struct span stuck = cause->device->load ? cause->device->load->timed_out : (struct span){0};

    return 2 * span_ns(span_clip(cause->hull, stuck.from_ns, stuck.to_ns)) > span_ns(cause->hull);
}

static void add_to_total(void *total, const struct owner_load *done)
{
    load_add(total, &done->load);
}

static struct load load_within(const struct device *device, struct span span)
{
    struct load total = {0};

    load_log_visit(&device->load->log, span, span.from_ns, add_to_total, &total);
    return total;
}

/* One that kept finishing requests would have made room for others. */
static bool was_stuck(const struct device *device, struct span wait)
{
    uint64_t end_ns = wait.to_ns - span_ns(wait) / 8;

    if (device->load->issued && device->load->charged_until_ns <= wait.from_ns)
        return true;
    return !load_within(device, (struct span){wait.from_ns, end_ns}).ios &&
           2 * load_within(device, (struct span){end_ns, wait.to_ns + span_ns(wait) / 8}).busy_ns >
               span_ns(wait);
}

/* It finished nothing, though it had requests. */
static void blame_standstill(const struct model *model, struct cause *cause)
{
    cause->reason = &queue_stopped;
    vec_for_each (other, &model_catalog(model)->devices) {
        if (devices_share_adapter(*other, cause->device) && (*other)->load &&
            was_stuck(*other, cause->hull)) {
            cause->reason = &queue_adapter;
            cause->culprit = (struct culprit){.device = *other};
            cause->basis = MAX(cause->basis, BASIS_TIMING);
            return;
        }
    }
}

/* No event marks a zone's lock or plug. */
static bool waits_for_zone(const struct model *model, const struct cause *cause)
{
    return cause->load_role == LOAD_OWN && cause->bio->op == OP_WRITE && !cause->bio->appends &&
           cause->longest_ns >= NS_PER_MS &&
           device_setting_has(model, cause->device, "zoned", "host-managed");
}

static void blame_queue(const struct model *model, struct cause *cause)
{
    blame_for_queue(model, cause);
    if (is_behind_timeout(cause)) {
        blame_device(model, cause);
        cause->load_role = LOAD_NOT_JUDGED;
        cause->reason = &queue_recovery;
    } else if (cause->load_role == LOAD_NONE && cause->longest_ns >= STOPPED_NS) {
        blame_standstill(model, cause);
    } else if (is_outranked(model, cause)) {
        cause->reason = &queue_priority;
    } else if (waits_for_zone(model, cause)) {
        cause->reason = &queue_zone;
        cause->basis = MAX(cause->basis, BASIS_TIMING);
    }
}

const struct reason queue_tag = {
    .id = "queue.tag",
    .stage = STAGE_QUEUE,
    .text = "a free request",
    .sentence = "for a free request in the queue of {device}[ behind {ahead}]",
    .blame = blame_queue,
    .advice = shared_device_advice,
};

const struct reason queue_scheduler = {
    .id = "queue.scheduler",
    .stage = STAGE_QUEUE,
    .text = "its turn, in a plug or the I/O scheduler",
    .sentence = "in the queue of {device}[ behind {ahead}]",
    .blame = blame_queue,
    .advice = shared_device_advice,
};

#define POWER_FRAMES "rpm_resume rpm_suspend pm_runtime_work"

static const struct reason queue_asleep = {
    .id = "queue.asleep",
    .stage = STAGE_QUEUE,
    .text = "a device that was powered down while idle, to wake",
    .sentence = "for the device[, {device},] to wake, as it had been powered down while idle",
    .frames = POWER_FRAMES,
    .match = MATCH_OPERATION,
    .blame = blame_device,
    .advice =
        (const struct advice[]){
            /* Tried in tests/guest/test_block_stalls.py */
            {NULL, "Write 'on' to the device's power/control in sysfs, or raise its "
                   "power/autosuspend_delay_ms."},
            {0},
        },
};

static bool changes_power_state(const struct wait *wait)
{
    return stack_has(wait->stack, POWER_FRAMES);
}

/*
 * Whoever changes a queue's settings freezes it meanwhile, and ends the last of the sleeps for it.
 * An earlier one ends as the queue runs empty.
 */
static void blame_queue_freezer(const struct model *model, struct cause *cause)
{
    const struct thread *sleeper =
        cause->bio && cause->bio->submitter ? cause->bio->submitter : cause->thread;
    const struct wait *last = thread_wait_after(sleeper, cause->hull.to_ns - 1);

    blame_device(model, cause);
    if (!last || last->wake_ns != cause->hull.to_ns || (last->flags & WAIT_UNFINISHED) ||
        !last->waker)
        return;
    if (2 * thread_waited_ns(last->waker, cause->hull, changes_power_state) >
        span_ns(cause->hull)) {
        cause->reason = &queue_asleep;
        cause->basis = MAX(cause->basis, BASIS_STACK);
    } else if (thread_is_user(last->waker)) {
        cause->requester = last->waker->process;
        cause->culprit = (struct culprit){.process = cause->requester};
    }
}

static bool has_requester(const struct model *model UNUSED, const struct cause *cause)
{
    return cause->requester;
}

static const struct reason queue_frozen = {
    .id = "queue.frozen",
    .stage = STAGE_QUEUE,
    .text = "a frozen queue",
    .sentence = "for the queue[ of {device}] to be unfrozen[ by {requester}]",
    .frames = "__bio_queue_enter blk_queue_enter",
    .match = MATCH_WAIT,
    .blame = blame_queue_freezer,
    .advice =
        (const struct advice[]){
            {has_requester,
             "Look at what {requester} changes. A new scheduler or other setting stops "
             "the queue until all its requests have ended."},
            {NULL, "Look in the kernel log for a controller reset or a disk that was starting, and "
                   "for what changed the queue's settings then."},
            {0},
        },
};

const struct reason *const queue_reasons[] = {
    &queue_tag,     &queue_scheduler, &queue_frozen, &queue_asleep,   &queue_recovery,
    &queue_stopped, &queue_adapter,   &queue_zone,   &queue_priority, NULL,
};
