/* Who holds the memory. Capture asks only while the machine is short of it. */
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
