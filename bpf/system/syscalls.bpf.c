/*
 * Every system call of the chosen threads. Running a program costs as much as an event, so these
 * two stand in for those that the calls and ipc layers would attach to the same tracepoints.
 */
#pragma once

#include "bpf/include/storage_syscalls.h"
#include "bpf/system/ipc.bpf.c"

static __always_inline bool is_in_storage_call(const struct ring *ring,
                                               const struct task_struct *task)
{
    return layer_is_on(LAYER_CALLS) && ring->notes.call.phase == PHASE_SYSCALL &&
           ring->notes.running == (u32)task->pid;
}

UNPREEMPTED(sys_enter, syscall_enter)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct ring *ring = this_ring();
    u32 id = syscall_id_of(task, (int)context[1]);
    const struct ipc_spec *spec;
    struct event *event;

    if (!ring)
        return 0;
    if (current_is_chosen(ring, task) &&
        (event = event_begin(ring, EVENT_SYSCALL_ENTER, (u32)task->pid))) {
        event->syscall.syscall = id;
        if (id == SYSCALL_UNKNOWN)
            event->syscall.number = (u32)context[1];
        event_commit(event, EVENT_SYSCALL_ENTER);
    }
    if (layer_is_on(LAYER_CALLS))
        enter_storage_call(task, context);
    if (layer_is_on(LAYER_IPC) && !is_in_storage_call(ring, task) && (spec = ipc_spec_of(id)))
        enter_ipc_call(task, spec, (const struct pt_regs *)context[0]);
    return 0;
}

UNPREEMPTED(sys_exit, syscall_exit)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct ring *ring = this_ring();
    int number = syscall_number((const struct pt_regs *)context[0]);
    /* A return from a signal handler erases its number, so that it cannot be restarted. */
    u32 id = number == -1 ? SYSCALL_rt_sigreturn : syscall_id_of(task, number);
    int64_t result = (int64_t)context[1];
    struct event *event;

    if (!ring)
        return 0;
    if (layer_is_on(LAYER_IPC) && !is_in_storage_call(ring, task) && ipc_spec_of(id))
        exit_ipc_call(task, result);
    if (layer_is_on(LAYER_CALLS))
        exit_storage_call(ring, task, context);
    if (current_is_chosen(ring, task) &&
        (event = event_begin(ring, EVENT_SYSCALL_EXIT, (u32)task->pid))) {
        event->syscall.syscall = id;
        event->syscall.result = result;
        event_commit(event, EVENT_SYSCALL_EXIT);
    }
    return 0;
}
