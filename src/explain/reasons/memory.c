/* Dirty-page throttling, and waiting for memory. */
#include "base/units.h"
#include "explain/reason_table.h"
#include "explain/reasons/conditions.h"
#include "explain/reasons/families.h"
#include "model/evidence/device_load.h"
#include "model/evidence/evidence.h"
#include "model/evidence/holds.h"
#include "model/settings.h"

/* Pages of a deleted file are dropped unseen, so an idle process's count only while written. */
#define RECENT_NS (5 * NS_PER_S)

/* A cgroup may have about a fifth of its memory dirty. With far less, its limit is not the one. */
enum {
    DIRTY_SHARE_DIVISOR = 50
};

struct dirtiers {
    struct owner_load heaviest;
    uint64_t unowned_bytes;
};

/* The throttle lets go once pages are clean, so those that caused it are no longer dirty. */
static void count_dirtier(void *context, const struct owner_load *cleaned)
{
    struct dirtiers *dirtiers = context;
    struct owner_load dirtier = *cleaned;

    if (!dirtier.process) {
        dirtiers->unowned_bytes = dirtier.load.write_bytes;
        return;
    }
    dirtier.load.write_bytes += dirtier.process->dirty_bytes;
    if (dirtier.load.write_bytes > dirtiers->heaviest.load.write_bytes)
        dirtiers->heaviest = dirtier;
}

static struct cgroup_limit memory_limit(const struct model *model, const struct process *process)
{
    if (!process->cgroup)
        return (struct cgroup_limit){0};

    struct cgroup_limit high =
        cgroup_nearest_limit(model, process->cgroup->id, "memory.high", NULL);
    struct cgroup_limit max = cgroup_nearest_limit(model, process->cgroup->id, "memory.max", NULL);

    return !max.cgroup ||
                   (high.cgroup && strtoull(high.value, NULL, 10) <= strtoull(max.value, NULL, 10))
               ? high
               : max;
}

static const struct reason memory_cgroup_dirty_limit = {
    .id = "memory.cgroup_dirty_limit",
    .stage = STAGE_MEMORY,
    .text = "dirty-page throttling under a cgroup's memory limit",
    .sentence = "in dirty-page throttling, as the memory limit of {culprit} leaves room for few "
                "dirty pages",
    .advice =
        (const struct advice[]){
            /* Tried in tests/guest/test_advice.py; for O_DIRECT, see "Writeback" in
             * Documentation/admin-guide/cgroup-v2.rst: only the page cache is throttled. */
            {NULL, "Raise memory.high and memory.max in {culprit}, or write with O_DIRECT."},
            {0},
        },
};

static const struct reason memory_device_dirty_limit = {
    .id = "memory.device_dirty_limit",
    .stage = STAGE_MEMORY,
    .text = "dirty-page throttling under a device's own limit",
    .sentence = "in dirty-page throttling, as {culprit} has a limit of its own on dirty pages",
    .advice =
        (const struct advice[]){
            /* Documentation/ABI/testing/sysfs-class-bdi; tried in tests/guest/test_rarer_advice.py
             */
            {NULL, "Raise max_ratio and clear strict_limit for {culprit}, under /sys/class/bdi."},
            {0},
        },
};

/* FUSE always has one. btrfs does not use that of its device, and bears another number. */
static struct culprit owner_of_dirty_limit(const struct model *model, const struct file *file)
{
    const struct filesystem *filesystem = file ? file->filesystem : NULL;
    const struct device *device = filesystem ? model_find_device(model, filesystem->number)
                                  : file     ? file->device
                                             : NULL;
    const char *ratio = device ? device_setting(model, device, "max_ratio") : NULL;

    if (filesystem && strncmp(filesystem->type, "fuse", strlen("fuse")) == 0)
        return (struct culprit){.server = filesystem};
    if ((ratio && strcmp(ratio, "100") != 0) ||
        device_setting_has(model, device, "strict_limit", "1"))
        return (struct culprit){.device = device};
    return (struct culprit){0};
}

static void blame_heaviest_dirtier(const struct model *model, struct cause *cause)
{
    struct cgroup_limit limit = memory_limit(model, cause->thread->process);
    uint64_t from_ns = cause->hull.from_ns;
    struct dirtiers dirtiers = {0};

    load_log_visit(model_writeback(model), cause->hull, from_ns - MIN(from_ns, RECENT_NS),
                   count_dirtier, &dirtiers);

    const struct process *heaviest = dirtiers.heaviest.process;
    uint64_t bytes = dirtiers.heaviest.load.write_bytes;

    if (!heaviest || bytes < dirtiers.unowned_bytes)
        return;
    cause->load = dirtiers.heaviest;
    cause->load_role = heaviest == cause->victim ? LOAD_OWN : LOAD_RIVAL;
    cause->culprit.process = heaviest;
    if (limit.cgroup && memory_limit(model, heaviest).cgroup == limit.cgroup &&
        bytes >= strtoull(limit.value, NULL, 10) / DIRTY_SHARE_DIVISOR) {
        cause->reason = &memory_cgroup_dirty_limit;
        cause->culprit = (struct culprit){.cgroup = limit.cgroup};
    }
}

static void blame_dirtier(const struct model *model, struct cause *cause)
{
    struct culprit owner = owner_of_dirty_limit(model, cause->call_file);

    blame_heaviest_dirtier(model, cause);
    if (culprit_is_known(&owner) && !cause->culprit.cgroup) {
        cause->reason = &memory_device_dirty_limit;
        cause->culprit = owner;
        cause->load_role = LOAD_NOT_JUDGED;
    }
}

static bool by_unlimited_stranger(const struct model *model, const struct cause *cause)
{
    return by_stranger(model, cause) && !memory_limit(model, cause->culprit.process).cgroup;
}

static bool has_dirtier(const struct model *model UNUSED, const struct cause *cause)
{
    return cause->culprit.process;
}

static const struct reason memory_dirty_limit = {
    .id = "memory.dirty_limit",
    .stage = STAGE_MEMORY,
    .text = "dirty-page throttling",
    .sentence = "in dirty-page throttling[; {culprit} had most of the dirty pages, {bytes}]",
    .frames = "balance_dirty_pages balance_dirty_pages_ratelimited "
              "balance_dirty_pages_ratelimited_flags",
    .blame = blame_dirtier,
    .advice =
        (const struct advice[]){
            /* Documentation/admin-guide/cgroup-v2.rst, "Writeback" */
            {by_unlimited_stranger,
             "Give {culprit} a cgroup of its own with memory.high, which bounds its dirty pages, "
             "or have it write with O_DIRECT."},
            /* Documentation/admin-guide/sysctl/vm.rst, "dirty_bytes" */
            {has_dirtier,
             "{culprit} dirties pages faster than they are written. Have it write with "
             "O_DIRECT, or raise vm.dirty_bytes if it writes in bursts."},
            {0},
        },
};

static void blame_memory_high(const struct model *model, struct cause *cause)
{
    cause->culprit.cgroup =
        limiting_cgroup(model, cause->thread->process->cgroup, "memory.high", NULL);
}

static void blame_memory_max(const struct model *model, struct cause *cause)
{
    cause->culprit.cgroup =
        limiting_cgroup(model, cause->thread->process->cgroup, "memory.max", NULL);
}

/* The advice of these two: Documentation/admin-guide/cgroup-v2.rst, "Memory Interface Files" */
static const struct reason memory_high = {
    .id = "memory.cgroup_high",
    .stage = STAGE_MEMORY,
    .text = "reclaim above a cgroup's memory.high",
    .sentence = "in reclaim, because its cgroup[ {culprit}] was above memory.high",
    .frames = "mem_cgroup_handle_over_high __mem_cgroup_handle_over_high reclaim_high",
    .blame = blame_memory_high,
    .advice = (const struct advice[]){{NULL, "Raise memory.high[ in {culprit}]."}, {0}},
};

static const struct reason memory_max = {
    .id = "memory.cgroup_max",
    .stage = STAGE_MEMORY,
    .text = "reclaim at a cgroup's memory.max",
    .sentence = "in reclaim, because its cgroup[ {culprit}] was at memory.max",
    .frames = "try_charge_memcg try_charge",
    .blame = blame_memory_max,
    .advice = (const struct advice[]){{NULL, "Raise memory.max[ in {culprit}]."}, {0}},
};

static void blame_memory_holder(const struct model *model, struct cause *cause)
{
    const struct memory_holder *holder = memory_holder_during(model, cause->hull);

    if (!holder)
        return;
    cause->culprit = (struct culprit){.process = holder->process};
    cause->requester = holder->process;
    cause->load.load.write_bytes = holder->bytes;
}

static bool by_memory_holder(const struct model *model, const struct cause *cause)
{
    return cause->requester && by_stranger(model, cause);
}

#define HOLDER_CLAUSE "[; {requester} held the most memory, {bytes}]"

/* Documentation/admin-guide/cgroup-v2.rst, "Memory Interface Files" */
#define HOLDER_ADVICE \
    "Give {culprit} a cgroup with memory.high, or protect the victim's with memory.min."

static const struct advice reclaim_advice[] = {{by_memory_holder, HOLDER_ADVICE}, {0}};

static const struct reason memory_reclaim = {
    .id = "memory.reclaim",
    .stage = STAGE_MEMORY,
    .text = "direct reclaim",
    .sentence = "in direct reclaim, because the machine was short of memory" HOLDER_CLAUSE,
    .frames = "try_to_free_pages throttle_direct_reclaim",
    .blame = blame_memory_holder,
    .advice = reclaim_advice,
};

/* A stack holds only so many frames, and those that say why it reclaims are the outer ones. */
static const struct reason memory_shrink = {
    .id = "memory.shrink",
    .stage = STAGE_MEMORY,
    .text = "reclaim, for the machine or a cgroup",
    .sentence = "in memory reclaim",
    .frames = "reclaim_throttle do_try_to_free_pages try_to_free_mem_cgroup_pages shrink_node "
              "shrink_lruvec",
    .match = MATCH_WAIT,
};

static const struct reason memory_compaction = {
    .id = "memory.compaction",
    .stage = STAGE_MEMORY,
    .text = "memory compaction",
    .sentence = "in memory compaction" HOLDER_CLAUSE,
    .blame = blame_memory_holder,
    .frames = "try_to_compact_pages",
};

const struct reason *reason_of_memory_work(const struct model *model, const struct thread *thread,
                                           enum memory_work work)
{
    if (work != MEMORY_WORK_CGROUP_RECLAIM)
        return work == MEMORY_WORK_RECLAIM ? &memory_reclaim : &memory_compaction;

    /* The tracepoint does not say which limit it was, but the lower one is met first. */
    struct cgroup_limit limit = memory_limit(model, thread->process);

    if (!limit.cgroup)
        return &memory_shrink;
    return strcmp(limit.name, "memory.high") == 0 ? &memory_high : &memory_max;
}

/* Without a limit of its own or a holder of the machine's memory, the read's culprit stands. */
static void blame_memory_limit(const struct model *model, struct cause *cause)
{
    struct cgroup_limit limit = memory_limit(model, cause->thread->process);

    if (limit.cgroup)
        cause->culprit = (struct culprit){.cgroup = limit.cgroup};
    else
        blame_memory_holder(model, cause);
    cause->limit = limit.name;
}

static bool by_limit(const struct model *model UNUSED, const struct cause *cause)
{
    return cause->culprit.cgroup;
}

/* Documentation/admin-guide/cgroup-v2.rst, "Usage Guidelines" */
static const struct advice paging_advice[] = {
    {by_limit, "If {culprit} is at its {limit}, raise that: what it uses does not fit."},
    {by_memory_holder, HOLDER_ADVICE},
    {0},
};

static const struct reason memory_refault = {
    .id = "memory.refault",
    .stage = STAGE_MEMORY,
    .text = "reading back cache that was evicted while in use",
    .sentence = "for[ {device} to return] pages that had been evicted from the cache while in use"
                "[, under {limit} in {culprit}]" HOLDER_CLAUSE,
    .follow = FOLLOW_LOG,
    .blame = blame_memory_limit,
    .advice = paging_advice,
};

static const struct reason memory_swap_in = {
    .id = "memory.swap_in",
    .stage = STAGE_MEMORY,
    .text = "reading its memory back from swap",
    .sentence = "for its memory to be read back from swap[ on {device}][, under {limit} in "
                "{culprit}]" HOLDER_CLAUSE,
    .follow = FOLLOW_LOG,
    .blame = blame_memory_limit,
    .advice = paging_advice,
};

static const struct reason memory_stable_page = {
    .id = "memory.stable_page",
    .stage = STAGE_MEMORY,
    .text = "a page that may not change while it is being written",
    .sentence = "to change a page that was being written[ to {device}]",
    .follow = FOLLOW_LOG,
};

static bool cleans_range(const struct wait *wait)
{
    return stack_has(wait->stack, "filemap_write_and_wait_range kiocb_write_and_wait "
                                  "kiocb_invalidate_pages filemap_invalidate_pages");
}

static void blame_page_owner(const struct model *model UNUSED, struct cause *cause)
{
    const struct process *owner = cause->bio ? bio_principal(cause->bio) : NULL;

    /* Pages that were dirty before the trace have none, and their bio is the caller's. */
    if (owner && cause->bio->root->counts_as_dirty && owner != cause->thread->process)
        cause->culprit = (struct culprit){.process = owner};
    else
        cause->culprit = (struct culprit){0};
}

static const struct reason memory_dirty_range = {
    .id = "memory.dirty_range",
    .stage = STAGE_MEMORY,
    .text = "writing out the dirty cached pages that its direct I/O overlaps",
    .sentence =
        "to write out cached pages[ that {culprit} had dirtied] in the range of its direct I/O",
    .frames = "__iomap_dio_rw blkdev_read_iter blkdev_write_iter generic_file_direct_write",
    .when = cleans_range,
    .follow = FOLLOW_LOG,
    .blame = blame_page_owner,
    .advice =
        (const struct advice[]){
            /* Tried in tests/guest/test_rarer_advice.py */
            {NULL, "Do not mix buffered writes with direct I/O on one file: write it with O_DIRECT "
                   "too[, in {culprit}]."},
            {0},
        },
};

/* Syncing and direct I/O wait for writeback too, but have asked for it. */
static bool changes_cached_page(const struct wait *wait)
{
    return stack_has(wait->stack, "generic_perform_write iomap_write_begin iomap_write_iter "
                                  "iomap_file_buffered_write btrfs_buffered_write do_page_mkwrite");
}

struct recognition recognise_paging(const struct model *model, const struct thread *thread,
                                    const struct wait *wait)
{
    const struct bio *top = wait->bio ? wait->bio->root : NULL;

    if (!top)
        return (struct recognition){0};
    if (top->op != OP_READ) {
        bool is_stable = wait->hint == WAIT_HINT_WRITEBACK && changes_cached_page(wait);

        return (struct recognition){is_stable ? &memory_stable_page : NULL, BASIS_STACK};
    }
    /* The kernel flags only the writes to swap. A read is one of no file. */
    if (top->content == CONTENT_UNKNOWN &&
        stack_has(wait->stack, "do_swap_page shmem_swapin_folio shmem_swapin_page"))
        return (struct recognition){&memory_swap_in, BASIS_STACK};

    bool is_cached_data = top->content == CONTENT_DATA || top->content == CONTENT_READAHEAD;

    if (is_cached_data && (wait->flags & WAIT_MEMSTALL))
        return (struct recognition){&memory_refault,
                                    wait->join == JOIN_TIMING ? BASIS_TIMING : BASIS_IDENTITY};
    /* Without a limit, it is as likely that someone dropped the pages on purpose. */
    if (top->rereads && memory_limit(model, thread->process).cgroup)
        return (struct recognition){&memory_refault, BASIS_TIMING};
    return (struct recognition){0};
}

const struct reason *const memory_reasons[] = {
    &memory_dirty_limit,
    &memory_cgroup_dirty_limit,
    &memory_device_dirty_limit,
    &memory_high,
    &memory_max,
    &memory_reclaim,
    &memory_shrink,
    &memory_compaction,
    &memory_refault,
    &memory_swap_in,
    &memory_stable_page,
    &memory_dirty_range,
    NULL,
};
