/* Naming any thread before an event refers to it, without state: the scheduler's locks allow it. */
#pragma once

#include "bpf/include/thread.h"

/* The lowest bit of a stamp says that the name came with the cgroup and the selection. */
enum {
    STAMP_IN_FULL = 1
};

static __always_inline u64 task_stamp(const struct task_struct *task)
{
    return mix(mix(comm_word(task, 0) ^ task->start_time) ^ (u32)task->pid ^ comm_word(task, 1));
}

/* Returns the thread. This form is cheap to verify, which every program that uses it pays for. */
static __always_inline u32 introduce(const struct task_struct *task)
{
    u64 stamp = task_stamp(task) & ~(u64)STAMP_IN_FULL;
    uint64_t *slot = name_stamp((u32)task->pid);

    if (task->pid && (*slot & ~(u64)STAMP_IN_FULL) != stamp && mention_task(address_of(task)))
        *slot = stamp;
    return (u32)task->pid;
}

__noinline int send_task_in_full(u64 task, u32 lineage)
{
    if (config.tasks_chosen)
        lineage |= lineage_of(task);

    u32 flags = is_selected(task, lineage) ? TASK_SELECTED : 0;

    return send_task_and_cgroup(task, flags);
}

static __always_inline u32 introduce_in_full(struct task_struct *task)
{
    u64 stamp = task_stamp(task) | STAMP_IN_FULL;
    uint64_t *slot = name_stamp((u32)task->pid);

    if (task->pid && *slot != stamp) {
        const struct thread_state *state = find_state(task);

        if (send_task_in_full(address_of(task), state ? state->lineage : 0))
            *slot = stamp;
    }
    return (u32)task->pid;
}

/* For events that are too many to record of everyone. Names the running thread if it is chosen. */
static __always_inline bool current_is_chosen(struct ring *ring, const struct task_struct *task)
{
    u32 verdict = current_verdict(ring, task);

    if ((verdict & (VERDICT_CHOSEN | VERDICT_NAMED)) == VERDICT_CHOSEN)
        learn_current(true);
    return verdict & VERDICT_CHOSEN;
}

/* NULL with the drop counted. */
static __always_inline struct event *event_begin_here(enum event_kind kind, u32 thread)
{
    struct ring *ring = this_ring();

    return ring ? event_begin(ring, kind, thread) : NULL;
}
