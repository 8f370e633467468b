#include "explain/advice.h"

#include "explain/peer_chain.h"

static const char *advise_on_device(const struct inquiry *inquiry)
{
    const struct blame *blame = &inquiry->blames[0];

    if (blame->carried.process && call_direction(inquiry->call->type) == CALL_SYNCS)
        return "The sync had to write what others had left dirty. Have them sync as they go, or "
               "start writeback sooner with vm.dirty_background_bytes.";
    if (blame->rivals.rival.process)
        return "The device is slow or saturated. Limit the other process with io.max, and see if "
               "it recovers.";
    if (blame->rivals.own.bytes >= HEAVY_LOAD_BYTES)
        return "The device was busy with the process's own I/O. Spread that out, or use a faster "
               "device.";
    return "The time is in the device or its path. Check its health (SMART, dmesg) and its limits.";
}

static const char *advise(const struct inquiry *inquiry)
{
    const struct blame *blame = &inquiry->blames[0];
    const struct process *culprit = inquiry->culprit.process;
    bool by_another = culprit && culprit != blame->thread->process;

    switch (blame->main.longest.reason) {
    case REASON_NO_EVIDENCE:
        return "Record again with a larger --buffer, or select less.";
    case REASON_RUNNING:
        return "The storage is not the cause. Profile the kernel side with perf, or make smaller "
               "calls.";
    case REASON_RUNNABLE:
        return "Give it more CPUs or a higher priority, move the other process, or raise its "
               "cgroup's cpu.max.";
    case REASON_UNREAPED:
        return "The I/O was done. Have the submitting thread enter io_uring more often.";
    case REASON_FROZEN:
        return "Find what freezes the filesystem (a snapshot, a backup, fsfreeze) and shorten "
               "that.";
    case REASON_FILE_LOCK:
    case REASON_DIRECT_DRAIN:
        return "Use separate files, or shorten the holder's calls; preallocated direct writes "
               "share the lock.";
    case REASON_JOURNAL_ROOM:
        return "The journal is full. Make it larger, or put it on a faster device.";
    case REASON_DIRTY_LIMIT:
        return "Pages are dirtied faster than the device takes them. Slow the main writer, give it "
               "its own cgroup with memory.high, or have it write directly.";
    case REASON_RECLAIM:
        return "Memory is short. Free some, or raise the cgroup's memory.high or memory.max.";
    case REASON_CGROUP_LIMIT:
    case REASON_IO_COST:
        return "The limit is doing its job. Raise io.max or io.weight in that cgroup or its "
               "parents.";
    case REASON_WBT:
        return "The device is missing its latency target. Slow the writers, or raise "
               "queue/wbt_lat_usec.";
    case REASON_STACKED:
        return "The devices beneath are not the cause. Look at the dm target or md array: its "
               "table, encryption, a resync, or whether it is suspended.";
    case REASON_FLUSH:
        return "Sync less often, in batches, or use a device whose cache is protected against "
               "power loss.";
    case REASON_ISSUED:
        return advise_on_device(inquiry);
    default:
        break;
    }
    if (blame->stage == STAGE_JOURNAL)
        return by_another
                   ? "Move the other process to another filesystem, or have it sync as it goes. "
                     "fdatasync on a preallocated file needs no commit."
                   : "Avoid the commit with fdatasync on a preallocated file, sync less often, "
                     "or put the journal on a faster device.";
    if (blame->stage == STAGE_QUEUE)
        return by_another
                   ? "Limit the other process with io.max or ionice, or move it to another device."
                   : "More is submitted than the device takes. Submit less at once, or use a "
                     "faster device.";
    return NULL;
}

const char *advice_for(const struct inquiry *inquiry, bool ends_in_storage)
{
    if (inquiry->cycle)
        return "This looks like a deadlock. Take locks in one order, and do not have both ends of "
               "a channel wait at once.";
    if (!ends_in_storage)
        return advise(inquiry);

    struct inquiry rest = inquiry_from(inquiry, chain_past_peers(inquiry));

    return advise(&rest);
}
