/* What a lack of memory costs a call, and who holds the memory. */
#pragma once

#include "bpf/include/thread.h"

enum {
    ANONYMOUS_PAGES = 1,
    SHARED_PAGES = 3,
};

/* Its cache is left out, since the kernel can simply drop that. */
static __always_inline int64_t held_pages(const struct mm_struct *mm)
{
    const struct mm_struct___atomic *old = (const void *)mm;

    if (bpf_core_type_exists(struct mm_rss_stat))
        return PROBE(old, rss_stat.count[ANONYMOUS_PAGES].counter) +
               PROBE(old, rss_stat.count[SHARED_PAGES].counter);
    return PROBE(mm, rss_stat[ANONYMOUS_PAGES].count) + PROBE(mm, rss_stat[SHARED_PAGES].count);
}

/* Capture asks only while the machine is short of memory. */
SEC("iter/task")
int snapshot_memory(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct ring *ring = this_ring();

    if (!task || !ring || task->pid != task->tgid)
        return 0;

    int64_t bytes = held_pages(PROBE(task, mm)) * config.page_bytes;

    if (bytes < (int64_t)shared.least_held_bytes)
        return 0;
    send_task_and_cgroup(address_of(task), 0);

    struct event *event = event_begin(ring, EVENT_MEMORY_HELD, (u32)task->pid);

    if (event) {
        event->counters.ios = bytes;
        event_commit(event, EVENT_MEMORY_HELD);
    }
    return 0;
}

/* Most reclaim and compaction never sleep, so no stack would tell of them. */
static __always_inline int begin_memory_work(void)
{
    struct thread_state *state = find_state(bpf_get_current_task_btf());

    if (state)
        state->memory_work_ns = bpf_ktime_get_ns();
    return 0;
}

static __always_inline int end_memory_work(enum memory_work work)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread_state *state = find_state(task);
    struct ring *ring = this_ring();

    if (!state || !ring || !state->memory_work_ns)
        return 0;

    u64 began_ns = state->memory_work_ns;
    struct event *event = ring->notes.call.phase == PHASE_SYSCALL
                              ? event_begin(ring, EVENT_MEMORY_WORK, (u32)task->pid)
                              : NULL;

    state->memory_work_ns = 0;
    if (event) {
        event->memory_work.total_ns = event->time_ns - began_ns;
        event->memory_work.work = work;
        event_commit(event, EVENT_MEMORY_WORK);
    }
    return 0;
}

SEC("tp_btf/mm_vmscan_direct_reclaim_begin")
int reclaim_begins(u64 *context)
{
    return begin_memory_work();
}

SEC("tp_btf/mm_vmscan_direct_reclaim_end")
int reclaim_ends(u64 *context)
{
    return end_memory_work(MEMORY_WORK_RECLAIM);
}

SEC("tp_btf/mm_vmscan_memcg_reclaim_begin")
int cgroup_reclaim_begins(u64 *context)
{
    return begin_memory_work();
}

SEC("tp_btf/mm_vmscan_memcg_reclaim_end")
int cgroup_reclaim_ends(u64 *context)
{
    return end_memory_work(MEMORY_WORK_CGROUP_RECLAIM);
}

SEC("tp_btf/mm_compaction_begin")
int compaction_begins(u64 *context)
{
    return begin_memory_work();
}

SEC("tp_btf/mm_compaction_end")
int compaction_ends(u64 *context)
{
    return end_memory_work(MEMORY_WORK_COMPACTION);
}
