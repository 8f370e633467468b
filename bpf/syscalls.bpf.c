/* Every system call of the chosen threads. */
#pragma once

#include "introduce.h"
#include "syscall_ids.h"

static __always_inline struct event *begin_syscall_event(enum event_kind kind,
                                                         const struct task_struct *task)
{
    struct ring *ring = this_ring();

    return ring && current_is_chosen(ring, task) ? event_begin(ring, kind, (u32)task->pid) : NULL;
}

SEC("tp_btf/sys_enter")
int syscall_enter(u64 *context)
{
    const struct task_struct *task = bpf_get_current_task_btf();
    struct event *event = begin_syscall_event(EVENT_SYSCALL_ENTER, task);

    if (!event)
        return 0;

    u32 id = syscall_id_of(task, (int)context[1]);

    event->syscall.syscall = id;
    if (id == SYSCALL_UNKNOWN)
        event->syscall.number = (u32)context[1];
    event_commit(event, EVENT_SYSCALL_ENTER);
    return 0;
}

SEC("tp_btf/sys_exit")
int syscall_exit(u64 *context)
{
    const struct task_struct *task = bpf_get_current_task_btf();
    struct event *event = begin_syscall_event(EVENT_SYSCALL_EXIT, task);

    if (!event)
        return 0;

    int number = syscall_number((const struct pt_regs *)context[0]);

    /* A return from a signal handler erases its number, so that it cannot be restarted. */
    event->syscall.syscall = number == -1 ? SYSCALL_rt_sigreturn : syscall_id_of(task, number);
    event->syscall.result = (int64_t)context[1];
    event_commit(event, EVENT_SYSCALL_EXIT);
    return 0;
}
