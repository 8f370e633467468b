/*
 * Who has frozen a filesystem or suspended a dm device. No tracepoint says so, but each waits for
 * RCU, and so nearly always sleeps or is preempted. A resume wakes a worker.
 */
#pragma once

#include "bpf/watch/saved_call.h"

enum {
    FREEZER_SLOTS = 16,
    RESUME_ROUNDS = 600, /* for which wake-ups are looked at after a suspend */
};

struct freezer {
    u64 super_block; /* zero if the slot is free */
    u32 thread;
};

TABLE(freezers, BPF_MAP_TYPE_ARRAY, struct freezer, FREEZER_SLOTS);

static __always_inline bool is_in_ioctl(struct task_struct *task)
{
    const struct syscall_spec *spec = saved_syscall(task);

    return spec && spec->form == FORM_IOCTL;
}

/* It is sent many times for one ioctl. */
SUBPROGRAM int note_if_suspending(void)
{
    struct task_struct *task = bpf_get_current_task_btf();

    if (!is_in_ioctl(task) || !is_in_dm_suspend())
        return 0;
    make_known(task);
    if (send_dm_request())
        shared.resume_rounds = RESUME_ROUNDS;
    return 0;
}

/* `task` is the running thread. */
SUBPROGRAM int note_if_freezing(struct task_struct *task)
{
    u64 args[ARG_SLOTS] = {0};

    if (!is_in_ioctl(task))
        return 0;
    note_if_suspending();
    syscall_arguments(user_registers(task), is_32_bit_call(task), args);
    if (ioctl_call_type((u32)args[1]) != CALL_FIFREEZE)
        return 0;

    u64 super_block = (u64)PROBE(file_of_fd(task, (u32)args[0]), f_inode, i_sb);
    struct freezer *freezer =
        entry_in(&freezers, spread(super_block, __builtin_ctz(FREEZER_SLOTS)));

    if (freezer)
        *freezer = (struct freezer){super_block, make_known(task)};
    return 0;
}

/* Another CPU may end the grace period first. dm's own functions would take CAP_SYS_ADMIN. */
SEC("fentry/synchronize_srcu")
int watch_suspend(u64 *context)
{
    return note_if_suspending();
}

SEC("fentry/freeze_super")
int watch_freeze(u64 *context)
{
    return note_if_freezing(bpf_get_current_task_btf());
}

/* The lock that a freeze holds lies within the super block. Zero if nobody is known. */
__noinline u32 freezer_holding(u64 lock)
{
    for (u32 i = 0; i < FREEZER_SLOTS; i++) {
        const struct freezer *freezer = entry_in(&freezers, i);

        if (freezer && lock - freezer->super_block < bpf_core_type_size(struct super_block))
            return freezer->thread;
    }
    return 0;
}

/* Or the next freeze, which may be dm's, would be put on the same thread. */
SUBPROGRAM int forget_thawed(void)
{
    if (shared.resume_rounds)
        shared.resume_rounds--;
    for (u32 i = 0; i < FREEZER_SLOTS; i++) {
        struct freezer *freezer = entry_in(&freezers, i);

        if (freezer && freezer->super_block &&
            !PROBE((struct super_block *)freezer->super_block, s_writers.frozen))
            freezer->super_block = 0;
    }
    return 0;
}
