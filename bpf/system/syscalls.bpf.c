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

static __always_inline void send_syscall_enter(struct ring *ring, u32 thread, u32 id, u32 number)
{
    hint_at_next(ring, syscall_hint(ring, thread));

    struct event *event = event_begin(ring, EVENT_SYSCALL_ENTER, thread);

    if (!event)
        return;
    event->syscall.syscall = id;
    if (id == SYSCALL_UNKNOWN)
        event->syscall.number = number;
    event_commit(event, EVENT_SYSCALL_ENTER);
}

UNPREEMPTED(sys_enter, syscall_enter)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct ring *ring = this_ring();
    u32 id = syscall_id_of(task, (int)context[1]);
    const struct ipc_spec *spec;

    if (!ring)
        return 0;
    if (current_is_chosen(ring, task))
        send_syscall_enter(ring, (u32)task->pid, id, (u32)context[1]);
    if (layer_is_on(LAYER_CALLS))
        enter_storage_call(task, context);
    if (layer_is_on(LAYER_IPC) && !is_in_storage_call(ring, task) && (spec = ipc_spec_of(id)))
        enter_ipc_call(task, spec, (const struct pt_regs *)context[0]);
    return 0;
}

static __always_inline bool fold_exit(struct ring *ring, u32 thread, u32 id, int64_t result)
{
    u64 hint = ONCE(*syscall_hint(ring, thread));
    struct event *record = hinted_record(ring, hint);

    if (!record_is(record, EVENT_SYSCALL_ENTER) || record->thread != thread ||
        record->syscall.syscall != id)
        return false;

    u32 step_ns = step_begin(ring, hint, record, 0);

    if (!step_ns)
        return false;
    record->folded_syscall.result = result;
    record->folded_syscall.exit_ns = step_ns;
    step_commit(ring, record, EVENT_FOLDED_SYSCALL);
    return true;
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
        !(config.folds && fold_exit(ring, (u32)task->pid, id, result)) &&
        (event = event_begin(ring, EVENT_SYSCALL_EXIT, (u32)task->pid))) {
        event->syscall.syscall = id;
        event->syscall.result = result;
        event_commit(event, EVENT_SYSCALL_EXIT);
    }
    return 0;
}
