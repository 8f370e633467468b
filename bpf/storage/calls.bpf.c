/* Calls, and the threads that they are made by. */
#pragma once

#include "bpf/include/storage_syscalls.h"

/* The syscalls layer does the work of these two in its own programs. */
UNPREEMPTED(sys_enter, call_enter)
{
    return enter_storage_call(bpf_get_current_task_btf(), context);
}

UNPREEMPTED(sys_exit, call_exit)
{
    struct ring *ring = this_ring();

    return ring ? exit_storage_call(ring, bpf_get_current_task_btf(), context) : 0;
}

/*
 * Lineage is handed down at birth, since a daemon's parents are gone by its first call. An
 * io_uring worker makes no system call, and needs its state before it first sleeps.
 */
SEC("tp_btf/task_newtask")
int inherit_selection(u64 *context)
{
    struct task_struct *child = (struct task_struct *)context[0];
    struct task_struct *parent = bpf_get_current_task_btf();
    const struct thread_state *inherited = find_state(parent);
    bool is_worker = inherited && inherited->named && (child->flags & PF_IO_WORKER);
    u32 lineage = inherited ? inherited->lineage : 0;

    if (config.tasks_chosen)
        lineage |= lineage_of(address_of(parent));
    if (!lineage && !is_worker)
        return 0;

    struct thread_state *state = make_state(child);

    if (state) {
        state->lineage = lineage;
        state->selected = is_worker && inherited->selected;
        if (state->selected)
            follow_thread(child);
    }
    return 0;
}
