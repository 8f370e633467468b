#include "explain/reasons/device_advice.h"

#include "base/text.h"
#include "base/units.h"
#include "explain/reasons/conditions.h"
#include "explain/reasons/families.h"
#include "explain/reasons/kernel_jobs.h"
#include "explain/reasons/stacking.h"
#include "explain/trouble.h"
#include "model/settings.h"

/* Longer than any kind of healthy disk takes over one request. */
#define UNHEALTHY_NS (50 * NS_PER_MS)

bool device_has_priorities(const struct model *model, const struct device *device)
{
    return device_setting_has(model, device, "scheduler", "bfq") ||
           device_setting_has(model, device, "scheduler", "mq-deadline");
}

/* Background writeback is submitted by the kernel's threads, at their own priority. */
static bool obeys_priorities(const struct model *model, const struct cause *cause)
{
    return by_stranger(model, cause) && cause->reason == &queue_scheduler &&
           !(cause->load.buffered && cause->load.load.write_bytes) &&
           cause->load.priority != PRIORITY_IDLE && device_has_priorities(model, cause->device);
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

/* Only commands that are passed through count no bytes and are no flushes. */
static bool by_own_commands(const struct model *model UNUSED, const struct cause *cause)
{
    const struct load *load = &cause->load.load;

    return cause_has_rival(cause) && cause_relation(cause) != RELATION_KERNEL && load->ios &&
           !(load->read_bytes | load->write_bytes | load->discard_bytes | load->flushes);
}

static bool by_own_readahead(const struct model *model UNUSED, const struct cause *cause)
{
    return cause->load_role == LOAD_OWN && cause->call_type == CALL_FAULT &&
           cause->bio->root->content == CONTENT_READAHEAD && cause->load.load.read_bytes >= MIB;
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
    return cause->culprit.device && !cache_missed_by(model, cause->bio) &&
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

/* What only says where to look claims nothing, and needs no trial. */
const struct advice shared_device_advice[] = {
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
    /* blk_execute_rq() in block/blk-mq.c: these pass neither the throttles nor the scheduler. */
    {by_own_commands, "{culprit} sends the device commands of its own, which neither ionice nor "
                      "io.max holds back. Run it at a quiet time."},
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
    /* Documentation/ABI/stable/sysfs-block, "read_ahead_kb" */
    {by_own_readahead, "A page fault reads ahead by up to queue/read_ahead_kb. If the mapping is "
                       "read at random, lower that or use madvise(MADV_RANDOM)."},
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
