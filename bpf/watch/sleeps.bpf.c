/*
 * Time off the CPU. An uninterruptible sleep is timed by the clock. Any other wait is timed in
 * ticks, which costs next to nothing, and is looked at only if it was long.
 */
#pragma once

#include "bpf/watch/freezers.h"
#include "bpf/watch/sleepers.h"

enum {
    CHECK_NS =
        1000000, /* of waiting, after which it is checked whether the call is still the same */
    SAMPLED_SLEEPS = 8, /* are sent each time that a call's waits grow by `limits.call_ns` */
    OCCUPANT_SHARE = 4, /* a thread is named for a wait of up to this many times its ticks */
};

static __always_inline bool sleeps_uninterruptibly(const struct task_struct *task)
{
    return (task->__state & (TASK_STATE_UNINTERRUPTIBLE | TASK_STATE_NOLOAD)) ==
           TASK_STATE_UNINTERRUPTIBLE;
}

static __always_inline bool is_timing(const struct sleeper *sleeper, const struct task_struct *task)
{
    return sleeper && sleeper->thread == (u32)task->pid && sleeper->off_ns &&
           sleeper->switches == switch_count(task);
}

/* Zero unless it is long. */
static __always_inline u32 long_turn(const struct turn *turn, u32 thread, u32 tick)
{
    return tick - turn->tick >= shared.limit_ticks && turn->thread == thread ? tick - turn->tick
                                                                             : 0;
}

static __always_inline void begin_wait(struct sleeper *sleeper, const struct task_struct *task,
                                       u64 off_ns, u32 flags)
{
    sleeper->switches = switch_count(task);
    sleeper->wake_ns = 0;
    sleeper->wait.flags = flags;
    sleeper->off_ns = off_ns;
}

/* Starts to time a wait that is under way, unless the thread is idle or in a call elsewhere. */
SUBPROGRAM int adopt_wait(struct task_struct *task, u32 ticks, u32 flags)
{
    const struct syscall_spec *spec = saved_syscall(task);
    u64 args[ARG_SLOTS] = {0};
    struct file_identity identity;

    if (!spec || spec->form == FORM_AIO_SUBMIT)
        return false;
    syscall_arguments(user_registers(task), is_32_bit_call(task), args);
    if (takes_descriptor(spec) &&
        !storage_inode(file_of_fd(task, (u32)argument(args, spec->fd_arg, 0)), &identity))
        return false;

    struct sleeper *sleeper = claim_sleeper((u32)task->pid);

    if (!sleeper)
        return false;
    begin_wait(sleeper, task, bpf_ktime_get_ns() - (u64)ticks * config.tick_ns, flags);
    return true;
}

/* The sleeps since the last check are taken to be of the old call, if there is a new one. */
SUBPROGRAM int check_call(struct task_struct *task, struct sleeper *sleeper)
{
    u32 fingerprint = call_fingerprint(task);
    u64 gap_ns = shared.limits.call_ns * (fingerprint ? SPELL_GAP : 1);

    if (fingerprint != sleeper->fingerprint || sleeper->off_ns > sleeper->seen_ns + gap_ns) {
        sleeper->fingerprint = fingerprint;
        sleeper->call_ns = sleeper->off_ns;
        sleeper->waited_ns = sleeper->checked_ns = sleeper->in_detail = 0;
    }
    sleeper->seen_ns = sleeper->off_ns;
    return 0;
}

__noinline u64 name_awaited_file(u64 mapping)
{
    const struct inode *inode = READ((struct address_space *)mapping, host);
    struct file_identity identity;

    identify_file(inode, &identity);
    if (!mapping || !file_is_used(inode, &identity, USE_EVIDENCE))
        return 0;
    name_inode(inode, identity.id);
    return identity.id;
}

/* The wait ends at the fact's own time. */
__noinline int send_sleep_fact(u32 thread, const struct call_event *call, u32 flags, u64 file,
                               u32 in_call)
{
    const struct sleeper *sleeper = sleeper_slot(thread);

    if (!sleeper || !call)
        return 0;

    u64 off_ns = sleeper->off_ns;
    u64 wake_ns = sleeper->wait.flags & WAIT_PREEMPTED ? off_ns : sleeper->wake_ns;
    bool renames = call->call == CALL_RENAME && sleeper->wait.hint == WAIT_HINT_LOCK &&
                   is_rename_lock(sleeper->lock);
    struct event *event = off_ns ? fact_begin(FACT_SLEEP, thread, sizeof(struct sleep_fact)) : NULL;

    if (!event)
        return 0;

    struct sleep_fact *fact = (struct sleep_fact *)(event + 1);

    if (wake_ns < off_ns || wake_ns > fact->sent_ns)
        wake_ns = fact->sent_ns;
    fact->call_ns = sleeper->call_ns;
    fact->waited_ns = sleeper->waited_ns + fact->sent_ns - off_ns;
    fact->call = *call;
    fact->in_call = in_call;
    fact->wait = sleeper->wait;
    fact->wait.flags |= flags;
    fact->wait.file = file;
    fact->wait.asleep_ns = wake_ns - off_ns;
    fact->wait.runnable_ns = fact->sent_ns - wake_ns;
    /* Whoever ends a freeze need not have begun it. */
    if (fact->wait.hint == WAIT_HINT_FREEZE && fact->wait.holder && fact->wait.waker)
        fact->wait.waker = fact->wait.holder;
    if (renames)
        fact->wait.hint = WAIT_HINT_RENAME;
    fact_commit(event, sizeof(*fact));
    return 0;
}

/* Names go ahead of it every time, so that none can have been forgotten. */
SUBPROGRAM int send_sleep(struct task_struct *task, const struct sleeper *sleeper, u32 flags)
{
    struct call_event call = {0};
    struct ring *ring = this_ring();

    if (!ring)
        return 0;
    make_known(task);
    if (sleeper->wait.hint != WAIT_HINT_NONE)
        mention_by_id(sleeper->wait.holder);
    describe_saved_call(task, &call);

    u64 file =
        sleeper->wait.hint == WAIT_HINT_WRITEBACK ? name_awaited_file(sleeper->wait.file) : 0;

    if (!(sleeper->wait.flags & WAIT_PREEMPTED))
        send_stack(ring, task);
    return send_sleep_fact((u32)task->pid, &call, flags, file,
                           is_user_thread(task) || (task->flags & PF_IO_WORKER));
}

/* Whether it is to be sent. */
static __always_inline bool weigh_wait(struct task_struct *task, struct sleeper *sleeper, u64 now)
{
    u64 ns = now - sleeper->off_ns;

    if (sleeper->waited_ns + ns < sleeper->checked_ns + CHECK_NS && !sleeper->in_detail)
        return false;
    check_call(task, sleeper);

    u64 limit_ns = shared.limits.call_ns;
    u64 total_ns = sleeper->waited_ns + ns;
    bool is_sampled = sleeper->in_detail;

    sleeper->in_detail -= is_sampled;
    if (ns < shared.limits.bio_ns && total_ns / limit_ns != sleeper->checked_ns / limit_ns)
        sleeper->in_detail = SAMPLED_SLEEPS;
    sleeper->checked_ns = total_ns;
    sleeper->seen_ns = now;
    return total_ns >= limit_ns && (is_sampled || ns >= shared.limits.bio_ns);
}

static __always_inline void end_wait(struct sleeper *sleeper, u64 now)
{
    sleeper->waited_ns += now - sleeper->off_ns;
    sleeper->off_ns = 0;
    sleeper->wait.waker = sleeper->wait.occupant = 0;
    /* No tracepoint ends these. */
    if (sleeper->wait.hint == WAIT_HINT_WRITEBACK || sleeper->wait.hint == WAIT_HINT_FILE_LOCK) {
        sleeper->wait.hint = WAIT_HINT_NONE;
        sleeper->wait.holder = 0;
    }
}

SUBPROGRAM int note_occupant(const struct task_struct *task, u32 ticks, u32 tick)
{
    struct occupant *occupant = entry_in(&occupants, 0);

    if (!occupant)
        return 0;

    bool has_left = tick - occupant->last_tick > shared.limit_ticks * OCCUPANT_SHARE + ticks;

    if (has_left || (occupant->thread != (u32)task->pid && ticks >= occupant->ticks))
        *occupant = (struct occupant){make_known(task), 0, tick};
    if (occupant->thread == (u32)task->pid) {
        occupant->ticks += ticks;
        occupant->last_tick = tick;
    }
    return 0;
}

static __always_inline void switch_out(struct task_struct *task, bool preempted, u32 tick)
{
    u32 thread = (u32)task->pid;
    struct turn *turn = turn_slot(thread);

    if (!turn)
        return;
    if (turn->tick != tick && turn->thread == thread)
        note_occupant(task, tick - turn->tick, tick);
    turn->thread = thread;
    turn->tick = tick;
    if (preempted || !task->__state) {
        turn->throttled_ns = cpu_throttled_ns(task);
    } else if (sleeps_uninterruptibly(task)) {
        struct sleeper *sleeper = claim_sleeper(thread);
        u32 flags = sleep_flags(task);

        if (sleeper)
            begin_wait(sleeper, task, bpf_ktime_get_ns(), flags);
        if (flags & WAIT_IO)
            return;
    } else {
        return;
    }
    note_if_freezing(task);
}

static __always_inline void explain_runnable(struct sleeper *sleeper, const struct turn *turn,
                                             struct task_struct *task, u32 ticks)
{
    const struct occupant *occupant = entry_in(&occupants, 0);

    if ((int64_t)(cpu_throttled_ns(task) - turn->throttled_ns) >
        (int64_t)((u64)ticks * config.tick_ns / 2))
        sleeper->wait.flags |= WAIT_CPU_THROTTLED;
    else if (occupant && occupant->thread != (u32)task->pid &&
             turn->tick - occupant->last_tick <= ticks / 2 &&
             occupant->ticks * OCCUPANT_SHARE >= ticks)
        sleeper->wait.occupant = occupant->thread;
}

/* The thread that comes on has not run yet, so its stack still shows where it slept. */
SEC("tp_btf/sched_switch")
int watch_switch(u64 *context)
{
    struct task_struct *previous = (struct task_struct *)context[1];
    struct task_struct *task = (struct task_struct *)context[2];
    u32 tick = (u32)bpf_jiffies64();

    if (previous->pid)
        switch_out(previous, (bool)context[0], tick);

    u32 thread = (u32)task->pid;
    struct turn *turn = thread ? turn_slot(thread) : NULL;
    struct sleeper *sleeper = turn ? sleeper_slot(thread) : NULL;

    if (!turn || !sleeper)
        return 0;

    u32 ticks = turn->thread == thread ? tick - turn->tick : 0;

    turn->thread = thread;
    turn->tick = tick;
    if (!is_timing(sleeper, task) &&
        (ticks < shared.limit_ticks || !adopt_wait(task, ticks, WAIT_PREEMPTED)))
        return 0;

    u64 now = ticks || !sleeper->wake_ns ? bpf_ktime_get_ns() : sleeper->wake_ns;

    if (weigh_wait(task, sleeper, now)) {
        if (ticks && (sleeper->wake_ns || (sleeper->wait.flags & WAIT_PREEMPTED)))
            explain_runnable(sleeper, turn, task, ticks);
        send_sleep(task, sleeper, 0);
    }
    end_wait(sleeper, now);
    return 0;
}

SEC("tp_btf/sched_waking")
int watch_wake(u64 *context)
{
    struct task_struct *task = (struct task_struct *)context[0];
    u32 thread = (u32)task->pid;
    struct turn *turn = turn_slot(thread);
    struct sleeper *sleeper = sleeper_slot(thread);

    if (!turn || !sleeper)
        return 0;
    if (shared.resume_rounds)
        note_if_suspending();

    u32 tick = (u32)bpf_jiffies64();
    u32 ticks = long_turn(turn, thread, tick);

    turn->tick = tick;
    /* One that is on its way to sleep has been running since its last turn. */
    if (!is_timing(sleeper, task) &&
        (!ticks || task_is_on_cpu(task) || !adopt_wait(task, ticks, 0)))
        return 0;

    struct task_struct *waker = bpf_get_current_task_btf();
    u64 now = bpf_ktime_get_ns();

    sleeper->wake_ns = now;
    turn->throttled_ns = cpu_throttled_ns(task);
    if (now < sleeper->off_ns + shared.limits.bio_ns && !sleeper->in_detail)
        return 0;
    sleeper->wait.waker_cpu = bpf_get_smp_processor_id();
    if (in_interrupt(context, waker))
        sleeper->wait.flags |= WAIT_BY_INTERRUPT;
    else
        sleeper->wait.waker = make_known(waker);
    return 0;
}

SUBPROGRAM int send_unfinished_sleep(struct task_struct *task)
{
    u32 thread = (u32)task->pid;
    struct turn *turn = turn_slot(thread);
    struct sleeper *sleeper = sleeper_slot(thread);
    u32 tick = (u32)bpf_jiffies64();

    if (!turn || !sleeper || task_is_on_cpu(task))
        return 0;
    if (!is_timing(sleeper, task)) {
        u32 ticks = long_turn(turn, thread, tick);

        /* What hung before the probes came is timed from now. */
        if (sleeps_uninterruptibly(task) && claim_sleeper(thread))
            begin_wait(sleeper, task, bpf_ktime_get_ns(), sleep_flags(task));
        if (!ticks || !(task->__state & TASK_STATE_INTERRUPTIBLE) || !adopt_wait(task, ticks, 0))
            return 0;
    }
    check_call(task, sleeper);
    if (sleeper->waited_ns + bpf_ktime_get_ns() - sleeper->off_ns >= shared.limits.call_ns)
        send_sleep(task, sleeper, WAIT_UNFINISHED);
    return 0;
}
