/* Every switch, wake-up and migration on the machine. */
#pragma once

#include "bpf/include/introduce.h"

static __always_inline u32 run_state_of(const struct task_struct *task)
{
    u32 state = task->__state;

    if (!state)
        return RUN_RUNNABLE;
    if (state & TASK_STATE_DEAD)
        return RUN_DEAD;
    if (state & TASK_STATE_STOPPED)
        return RUN_STOPPED;
    if (state & TASK_STATE_NOLOAD)
        return RUN_IDLE;
    return state & TASK_STATE_UNINTERRUPTIBLE ? RUN_UNINTERRUPTIBLE : RUN_ASLEEP;
}

static __always_inline void describe_leaving(struct sched_event *event,
                                             const struct task_struct *task, u32 state)
{
    event->state = state;
    if (state != RUN_RUNNABLE && BPF_CORE_READ_BITFIELD(task, in_iowait))
        event->flags = SCHED_IN_IO_WAIT;
}

SEC("tp_btf/sched_switch")
int sched_switch(u64 *context)
{
    struct task_struct *previous = (struct task_struct *)context[1];
    struct task_struct *next = (struct task_struct *)context[2];
    u32 arriving = introduce_in_full(next);
    struct event *event = event_begin_here(EVENT_SWITCH, introduce_in_full(previous));

    if (!event)
        return 0;
    describe_leaving(&event->sched, previous,
                     (bool)context[0] ? RUN_RUNNABLE : run_state_of(previous));
    event->sched.priority = (int16_t)previous->prio;
    event->sched.next = arriving;
    event->sched.next_priority = (int16_t)next->prio;
    event_commit(event, EVENT_SWITCH);
    return 0;
}

static __always_inline int send_wake(const struct task_struct *task, u32 waker, u32 flags)
{
    u32 target = introduce(task);
    struct event *event = event_begin_here(EVENT_WAKE, waker);

    if (!event)
        return 0;
    event->sched.target = target;
    event->sched.priority = (int16_t)task->prio;
    event->sched.to_cpu = task_cpu(task);
    event->sched.flags = flags;
    event_commit(event, EVENT_WAKE);
    return 0;
}

/* Unlike sched_wakeup, this one always runs in the waker. */
SEC("tp_btf/sched_waking")
int sched_wake(u64 *context)
{
    struct task_struct *waker = bpf_get_current_task_btf();
    bool by_interrupt = in_interrupt(context, waker);

    return send_wake((struct task_struct *)context[0], by_interrupt ? 0 : introduce(waker),
                     by_interrupt ? SCHED_BY_INTERRUPT : 0);
}

SEC("tp_btf/sched_wakeup_new")
int sched_wake_new(u64 *context)
{
    return send_wake((struct task_struct *)context[0], introduce(bpf_get_current_task_btf()),
                     SCHED_NEW_THREAD);
}

SEC("tp_btf/sched_migrate_task")
int sched_migrate(u64 *context)
{
    const struct task_struct *task = (struct task_struct *)context[0];
    u32 from_cpu = task_cpu(task);

    if (from_cpu == (u32)context[1])
        return 0;

    struct event *event = event_begin_here(EVENT_MIGRATE, introduce(task));

    if (!event)
        return 0;
    event->sched.from_cpu = from_cpu;
    event->sched.to_cpu = context[1];
    event->sched.priority = (int16_t)task->prio;
    event_commit(event, EVENT_MIGRATE);
    return 0;
}

/* Without it, a thread that never leaves its CPU, or never wakes, would not be in the trace. */
SEC("iter/task")
int dump_threads(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct event *event =
        task ? event_begin_here(EVENT_THREAD_STATE, introduce_in_full(task)) : NULL;

    if (!event)
        return 0;
    describe_leaving(&event->sched, task, task_is_on_cpu(task) ? RUN_ON_CPU : run_state_of(task));
    event->sched.to_cpu = task_cpu(task);
    event_commit(event, EVENT_THREAD_STATE);
    return 0;
}
