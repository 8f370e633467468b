/* A request's life: waiting for a tag, in the queue, on the device, and in a cache flush. */
#include "base/units.h"
#include "explain/reasons/conditions.h"
#include "explain/reasons/families.h"
#include "explain/reasons/rivals.h"
#include "explain/trouble.h"

/* Longer than any kind of healthy disk takes over one request. */
#define UNHEALTHY_NS (50 * NS_PER_MS)

/* Background writeback is submitted by the kernel's threads, at their own priority. */
static bool obeys_priorities(const struct model *model, const struct cause *cause)
{
    return by_stranger(model, cause) && cause->reason == &queue_scheduler &&
           !(cause->load.buffered && cause->load.load.write_bytes) &&
           (device_setting_has(model, cause->device, "scheduler", "bfq") ||
            device_setting_has(model, cause->device, "scheduler", "mq-deadline"));
}

static bool by_md_sync(const struct model *model UNUSED, const struct cause *cause)
{
    const char *comm = cause_relation(cause) == RELATION_KERNEL ? cause->culprit.process->comm : "";

    return strncmp(comm, "md", 2) == 0 && (strstr(comm, "_resync") || strstr(comm, "_reshape"));
}

static bool synced_others_data(const struct model *model UNUSED, const struct cause *cause)
{
    return cause->load_role == LOAD_CARRIED && cause->load.buffered &&
           cause_relation(cause) != RELATION_KERNEL;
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

static bool waits_behind_itself(const struct model *model, const struct cause *cause)
{
    return by_own_load(model, cause) && cause->reason->stage == STAGE_QUEUE;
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
    {synced_others_data, "Have {culprit} write with O_DIRECT or sync as it goes, so that little of "
                         "its data is ever waiting."},
    {obeys_priorities, "Cap {culprit} with io.max[ in {culprit_cgroup}], or run it under "
                       "'ionice -c3', which the scheduler of {device} obeys."},
    {by_other_cgroup, "Cap {culprit} with io.max in {culprit_cgroup}, for {device}."},
    {by_stranger, "Put {culprit} in a cgroup of its own, and cap it there with io.max."},
    {by_sibling, "{culprit} is part of the same application. Have it spread its I/O out, or put "
                 "the files that it uses on another device."},
    /* Documentation/admin-guide/md.rst, "sync_speed_min" and "sync_speed_max" */
    {by_md_sync, "Lower md/sync_speed_min and md/sync_speed_max of the array that {culprit} works "
                 "on."},
    {has_slow_member, "One member holds up the whole array. Look at that one's health and path."},
    /* Documentation/block/writeback_cache_control.rst */
    {is_plain_flush, "Each sync waits for a flush. Sync less often, or use a device without a "
                     "volatile write cache, which is sent none."},
    {waits_behind_itself, "It waits behind its own I/O. With fewer in flight each waits less, at "
                          "the same throughput."},
    {is_slow_itself, "Look at the health of {device} (SMART, the kernel log), its path, and any "
                     "limit that its provider sets."},
    {0},
};

const struct reason queue_tag = {
    .id = "queue.tag",
    .stage = STAGE_QUEUE,
    .text = "a free request",
    .sentence = "for a free request in the queue of {device}[ behind {ahead}]",
    .blame = blame_for_queue,
    .advice = shared_device_advice,
};

const struct reason queue_scheduler = {
    .id = "queue.scheduler",
    .stage = STAGE_QUEUE,
    .text = "its turn, in a plug or the I/O scheduler",
    .sentence = "in the queue of {device}[ behind {ahead}]",
    .blame = blame_for_queue,
    .advice = shared_device_advice,
};

static const struct reason queue_frozen = {
    .id = "queue.frozen",
    .stage = STAGE_QUEUE,
    .text = "a frozen queue",
    .sentence = "for the queue[ of {device}] to be unfrozen",
    .frames = "__bio_queue_enter blk_queue_enter",
    .match = MATCH_WAIT,
    .blame = blame_device,
};

const struct reason device_io = {
    .id = "device.io",
    .stage = STAGE_DEVICE,
    .text = "the device",
    .sentence = "for {device} {service}[, {company}]",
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
    .advice =
        (const struct advice[]){
            {NULL, "The device or its path stopped answering. Look for resets in the kernel log, "
                   "and at the cables, the fabric and the firmware."},
            {0},
        },
};

const struct reason device_medium_error = {
    .id = "device.medium_error",
    .stage = STAGE_DEVICE,
    .text = "a command that met a medium error",
    .sentence = "for {device} {service}",
    .blame = blame_device,
    .advice =
        (const struct advice[]){
            {NULL, "The medium has bad blocks. Copy the data off, and look at the drive's SMART "
                   "data."},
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

    return by_trouble[bio->commands[BIO_COMMAND_DATA] ? gravest_trouble(bio, false).kind : 0];
}

const struct reason *const block_reasons[] = {
    &queue_tag,      &queue_scheduler, &queue_frozen,        &device_io,   &device_retries,
    &device_failure, &device_timeout,  &device_medium_error, &flush_cache, NULL,
};
