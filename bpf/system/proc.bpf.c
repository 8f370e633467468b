/* The births, programs, names and deaths of all threads. */
#pragma once

#include "bpf/include/introduce.h"

enum {
    PROGRAM_PATH_SLOTS = 8
};

SEC("tp_btf/sched_process_fork")
int proc_fork(u64 *context)
{
    struct task_struct *parent = (struct task_struct *)context[0];
    struct task_struct *child = (struct task_struct *)context[1];
    u32 thread = introduce_in_full(parent);
    u32 born = introduce_in_full(child);
    struct event *event = event_begin_here(EVENT_FORK, thread);

    if (!event)
        return 0;
    event->proc.child = born;
    event->proc.flags = child->tgid == parent->tgid ? PROC_THREAD : 0;
    event_commit(event, EVENT_FORK);
    return 0;
}

SEC("tp_btf/sched_process_exec")
int proc_exec(u64 *context)
{
    const struct linux_binprm *program = (struct linux_binprm *)context[2];
    u32 thread = introduce_in_full((struct task_struct *)context[0]);
    struct ring *ring = this_ring();
    struct event *event =
        ring ? event_begin_with_tail(ring, EVENT_EXEC, thread, PROGRAM_PATH_SLOTS) : NULL;

    if (!event)
        return 0;

    long size = bpf_probe_read_kernel_str(event + 1, PROGRAM_PATH_SLOTS * sizeof(*event),
                                          program->filename);

    event->proc.path.size = size > 0 ? size - 1 : 0;
    event->proc.former = (u32)context[1] == thread ? 0 : (u32)context[1];
    event_commit_with_tail(event, EVENT_EXEC, PROGRAM_PATH_SLOTS);
    return 0;
}

SEC("tp_btf/sched_process_exit")
int proc_exit(u64 *context)
{
    struct task_struct *task = (struct task_struct *)context[0];
    struct event *event = event_begin_here(EVENT_EXIT, introduce_in_full(task));

    if (!event)
        return 0;
    event->proc.status = (task->exit_code >> 8) & 0xff;
    event->proc.signal = task->exit_code & 0x7f;
    event_commit(event, EVENT_EXIT);
    return 0;
}

SEC("tp_btf/task_rename")
int proc_rename(u64 *context)
{
    struct event *event =
        event_begin_here(EVENT_RENAME, introduce((struct task_struct *)context[0]));

    if (!event)
        return 0;
    bpf_probe_read_kernel_str(event->proc.comm, sizeof(event->proc.comm), (const void *)context[1]);
    event_commit(event, EVENT_RENAME);
    return 0;
}
