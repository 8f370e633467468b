/* A request's life: waiting for a tag, in the queue, on the device, and in a cache flush. */
#include "base/text.h"
#include "base/units.h"
#include "explain/reasons/conditions.h"
#include "explain/reasons/families.h"
#include "explain/reasons/kernel_jobs.h"
#include "explain/reasons/rivals.h"
#include "explain/trouble.h"
#include "model/evidence/device_load.h"
#include "model/evidence/evidence.h"
#include "model/settings.h"

/* Longer than a scheduler idles for, or a plug is held. */
#define STOPPED_NS (100 * NS_PER_MS)

/* Longer than any kind of healthy disk takes over one request. */
#define UNHEALTHY_NS (50 * NS_PER_MS)

static bool has_priorities(const struct model *model, const struct device *device)
{
    return device_setting_has(model, device, "scheduler", "bfq") ||
           device_setting_has(model, device, "scheduler", "mq-deadline");
}

/* Background writeback is submitted by the kernel's threads, at their own priority. */
static bool obeys_priorities(const struct model *model, const struct cause *cause)
{
    return by_stranger(model, cause) && cause->reason == &queue_scheduler &&
           !(cause->load.buffered && cause->load.load.write_bytes) &&
           cause->load.priority != PRIORITY_IDLE && has_priorities(model, cause->device);
}

static bool by_md_sync(const struct model *model, const struct cause *cause)
{
    return is_md_sync(model, cause->culprit.process);
}

static bool by_lazy_init(const struct model *model UNUSED, const struct cause *cause)
{
    return is_lazy_init(cause->culprit.process);
}

static bool by_discards(const struct model *model UNUSED, const struct cause *cause)
{
    const struct load *load = &cause->load.load;

    return cause_has_rival(cause) &&
           load->discard_bytes / 10 > load->read_bytes + load->write_bytes;
}

static bool is_on_nbd(const struct model *model UNUSED, const struct cause *cause)
{
    return cause->culprit.device && device_is_nbd(cause->device);
}

static bool is_on_fabric(const struct model *model, const struct cause *cause)
{
    const char *transport =
        cause->culprit.device ? device_setting(model, cause->device, "transport") : NULL;

    return transport && text_has_item("tcp rdma fc", ' ', transport);
}

static bool is_on_loop(const struct model *model UNUSED, const struct cause *cause)
{
    return cause->culprit.device && cause->device->backing_inode;
}

static bool synced_others_data(const struct model *model, const struct cause *cause)
{
    return cause->load_role == LOAD_CARRIED && cause->load.buffered &&
           cause_relation(cause) != RELATION_KERNEL && !journals_data(model, cause);
}

static bool by_journal_writes(const struct model *model, const struct cause *cause)
{
    return by_stranger(model, cause) && cause->load.by_journal &&
           cause->load.load.write_bytes >= cause->load.load.read_bytes;
}

static bool by_capped_cgroup(const struct model *model, const struct cause *cause)
{
    return by_other_cgroup(model, cause) &&
           cgroup_nearest_limit(model, cause->culprit.process->cgroup->id, "io.max", cause->device)
                   .cgroup == cause->culprit.process->cgroup;
}

static bool by_forced_writeback(const struct model *model UNUSED, const struct cause *cause)
{
    return cause->load_role == LOAD_FORCED;
}

static bool has_slow_member(const struct model *model, const struct cause *cause)
{
    return cause->culprit.device &&
           slow_member_above(cause->bio, model_audit(model)->duration_ns).member;
}

static bool flush_met_trouble(const struct model *model UNUSED, const struct cause *cause)
{
    return cause->reason == &flush_cache && gravest_trouble(cause->bio, true).kind;
}

static bool is_plain_flush(const struct model *model UNUSED, const struct cause *cause)
{
    return cause->reason == &flush_cache && cause->load_role != LOAD_DEVICE_SLOWED &&
           cause->bio->completion == COMPLETION_DONE && !cause_has_rival(cause);
}

static bool is_slow_itself(const struct model *model UNUSED, const struct cause *cause)
{
    return cause->load_role == LOAD_DEVICE_SLOWED ||
           (cause->culprit.device && cause->load_role != LOAD_OWN &&
            cause->reason->stage != STAGE_QUEUE && cause->longest_ns >= UNHEALTHY_NS);
}

#define COMMANDS_ADVICE "'iotrail commands --errors' lists the commands that went wrong."

/* What only says where to look claims nothing, and needs no trial. */
static const struct advice shared_device_advice[] = {
    {flush_met_trouble, COMMANDS_ADVICE},
    {by_data_in_commit, COMMIT_DATA_ADVICE},
    /* Documentation/admin-guide/cgroup-v2.rst, "Filesystem Support for Writeback": only a file's
     * data is charged to its cgroup. */
    {by_journal_writes, "The journal makes these writes for {culprit}, and io.max does not hold "
                        "them back. Put its files on another device."},
    /* Tried in tests/guest/test_advice.py, as are all here that cite nothing. */
    {by_forced_writeback, "sync and syncfs write out everyone's dirty data at once. Have "
                          "{culprit} fsync its own files instead."},
    {synced_others_data, "Have {culprit} write with O_DIRECT or sync as it goes, so that little of "
                         "its data is ever waiting."},
    /* Documentation/ABI/stable/sysfs-block, "discard_max_bytes" */
    {by_discards, "Have {culprit} discard at a quiet time. If single discards are slow, lower "
                  "queue/discard_max_bytes of {device}."},
    {obeys_priorities, "Run {culprit} under 'ionice -c3', which the scheduler of {device} obeys, "
                       "or cap it with io.max[ in {culprit_cgroup}]."},
    {by_capped_cgroup, "Lower io.max in {culprit_cgroup}, which caps {culprit} on {device}."},
    {by_other_cgroup, "Cap {culprit} with io.max in {culprit_cgroup}, for {device}."},
    {by_stranger, "Cap {culprit} with io.max, in a cgroup that the victim is not in."},
    /* Documentation/block/blk-mq.rst, "Hardware dispatch queues": each device has its own. */
    {by_sibling,
     "{culprit} is part of the same application. Put the files that it uses on another device."},
    {by_md_sync, MD_SYNC_ADVICE},
    /* Documentation/admin-guide/ext4.rst, "init_itable=n" */
    {by_lazy_init, "A new ext4 zeroes its inode tables once, in the background. Mount it with a "
                   "larger init_itable=N to spread that out."},
    {has_slow_member, "One member holds up the whole array. Look at that one's health and path."},
    /* Documentation/block/writeback_cache_control.rst */
    {is_plain_flush, "Each sync waits for a flush. Sync less often, or use a device without a "
                     "volatile write cache, which is sent none."},
    {is_on_nbd, "The time went on the network or on the NBD server. Run iotrail there."},
    {is_on_fabric,
     "{device} is NVMe over a network. The time went on that or on the target: run iotrail there."},
    {is_on_loop, "Look at the filesystem that holds the file of {device}."},
    {is_slow_itself, "Look at the health of {device} (SMART, the kernel log), its path, and any "
                     "limit that its provider sets."},
    {0},
};

#define TIMEOUT_ADVICE                                                                         \
    "The device or its path stopped answering. Look for resets in the kernel log, and at the " \
    "cables, the fabric and the firmware."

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
            {NULL, "Look in the kernel log for a reset, a lost path or error recovery."},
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
           has_priorities(model, cause->device);
}

static bool is_behind_timeout(const struct cause *cause)
{
    struct span stuck = cause->device->load ? cause->device->load->timed_out : (struct span){0};

    return 2 * span_ns(span_clip(cause->hull, stuck.from_ns, stuck.to_ns)) > span_ns(cause->hull);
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
        cause->reason = &queue_stopped;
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

/*
 * Whoever changes a queue's settings freezes it meanwhile, and ends the last of the sleeps for it.
 * An earlier one ends as the queue runs empty.
 */
static void blame_queue_freezer(const struct model *model, struct cause *cause)
{
    const struct thread *sleeper =
        cause->bio && cause->bio->submitter ? cause->bio->submitter : cause->thread;
    size_t index = thread_first_wait_after(sleeper, cause->hull.to_ns - 1);
    const struct wait *last =
        index < deque_size(&sleeper->waits) ? &deque_at(&sleeper->waits, index) : NULL;

    blame_device(model, cause);
    if (last && last->wake_ns == cause->hull.to_ns && !(last->flags & WAIT_UNFINISHED) &&
        thread_is_user(last->waker)) {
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
            {NULL, "Look in the kernel log for a controller reset, and for what changed the "
                   "queue's settings then."},
            {0},
        },
};

const struct reason device_io = {
    .id = "device.io",
    .stage = STAGE_DEVICE,
    .text = "the device",
    .sentence = "for {device} {service}[, {company}]",
    .blame = blame_for_service,
    .advice = shared_device_advice,
};

static const struct reason device_metadata_read = {
    .id = "device.metadata_read",
    .stage = STAGE_DEVICE,
    .text = "reading a directory, an inode or other metadata that was not cached",
    .sentence = "for {device} to read filesystem metadata that was not cached[, {company}]",
    .blame = blame_for_service,
    .advice = shared_device_advice,
};

static const struct reason device_retries = {
    .id = "device.retries",
    .stage = STAGE_DEVICE,
    .text = "a command that was turned away and sent again",
    .sentence = "for {device} {service}",
    .blame = blame_device,
    .advice = (const struct advice[]){{NULL, COMMANDS_ADVICE}, {0}},
};

static const struct reason device_failure = {
    .id = "device.failure",
    .stage = STAGE_DEVICE,
    .text = "a command that failed",
    .sentence = "for {device} {service}",
    .blame = blame_device,
    .advice = (const struct advice[]){{NULL, COMMANDS_ADVICE}, {0}},
};

const struct reason device_timeout = {
    .id = "device.timeout",
    .stage = STAGE_DEVICE,
    .text = "a command that timed out",
    .sentence = "for {device} {service}",
    .blame = blame_device,
    .advice = (const struct advice[]){{NULL, TIMEOUT_ADVICE}, {0}},
};

const struct reason device_medium_error = {
    .id = "device.medium_error",
    .stage = STAGE_DEVICE,
    .text = "a command that met a medium error",
    .sentence = "for {device} {service}",
    .blame = blame_device,
    .advice =
        (const struct advice[]){
            {NULL, "The medium has bad blocks. The drive's SMART data says how many."},
            {0},
        },
};

const struct reason flush_cache = {
    .id = "flush.cache",
    .stage = STAGE_FLUSH,
    .text = "a cache flush",
    .sentence = "for {device} to flush its cache[, {company}]",
    .blame = blame_for_flush,
    .advice = shared_device_advice,
};

const struct reason *reason_on_device(const struct bio *bio)
{
    static const struct reason *const by_trouble[] = {
        [TROUBLE_NONE] = &device_io,
        [TROUBLE_RETRIES] = &device_retries,
        [TROUBLE_FAILURE] = &device_failure,
        [TROUBLE_TIMEOUT] = &device_timeout,
        [TROUBLE_MEDIUM] = &device_medium_error,
    };

    unsigned trouble = bio->commands[BIO_COMMAND_DATA] ? gravest_trouble(bio, false).kind : 0;

    if (!trouble && bio->root->op == OP_READ && bio->root->content == CONTENT_METADATA)
        return &device_metadata_read;
    return by_trouble[trouble];
}

const struct reason *const block_reasons[] = {
    &queue_tag,      &queue_scheduler, &queue_frozen,        &queue_recovery,       &queue_stopped,
    &queue_zone,     &queue_priority,  &device_io,           &device_metadata_read, &device_retries,
    &device_failure, &device_timeout,  &device_medium_error, &flush_cache,          NULL,
};
