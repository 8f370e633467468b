/*
 * Time off the CPU. A wait is gathered in the thread's state and sent as one event when the
 * thread runs again, since three events for each would cost more than the I/O's own.
 */
#pragma once

#include "bpf/include/sleeps.h"
#include "bpf/storage/calls.bpf.c"

enum {
    /* Outside a call, a shorter wait explains nothing. It also marks a slice as long. */
    NOTABLE_NS = 500000,

    /* Nearly every deferred call of a thread that is new to the storage goes elsewhere. */
    NEWCOMER_NS = 2000000,

    HOG_MEMORY_NS = 20000000,
    HOG_SHARE = 8, /* it is named for a wait of up to this many times its own time on the CPU */

    /* A stack costs thousands of instructions. A short I/O wait is explained without one. */
    STACK_AFTER_IO_NS = 2000000,
    STACK_AFTER_NS = 200000,
    STACK_ALWAYS_NS = 20000000,
    STACK_INTERVAL_NS = 250000, /* on average, on each CPU */
    STACK_BURST_NS = 50000000,
};

static __always_inline bool is_in_call(const struct task_struct *task,
                                       const struct thread_state *state)
{
    return state->call.phase >= PHASE_SYSCALL || (state->selected && io_worker_request(task));
}

/* Its first call on the storage may sleep, as for a directory's lock, before it shows as one. */
static __always_inline bool is_newcomer(const struct thread_state *state)
{
    return !state->named && state->call.phase == PHASE_DEFERRED && !layer_is_on(LAYER_IPC);
}

/* Outside a call, a shorter wait is not sent. */
static __always_inline u64 notable_ns(const struct thread_state *state)
{
    return is_newcomer(state) ? NEWCOMER_NS : NOTABLE_NS;
}

/* A stall for memory is a call of its own, and PREEMPT_RT's spinlocks are no stalls. */
static __always_inline bool may_stall_fault(const struct task_struct *task, u32 flags)
{
    return (flags & WAIT_IO) ||
           (flags == WAIT_UNINTERRUPTIBLE && !(task->__state & TASK_STATE_RT_LOCK));
}

/* Leaving the CPU may be the first sign of a call. Returns whether it serves one for io_uring. */
static __always_inline bool notice_work(struct ring *ring, struct task_struct *task,
                                        struct thread_state *state, u32 flags)
{
    u64 request = state->selected ? io_worker_request(task) : 0;

    if (request) {
        if (!state->named)
            state->named = mention_task(address_of(task));
        send_worker((u32)task->pid, request);
    }
    if (!(flags & WAIT_PREEMPTED))
        notice_quiet_sleep(ring);
    /* It waits for a page that another is reading, or for a lock, a journal or a thaw. */
    if (ring->notes.call.phase == PHASE_NONE && may_stall_fault(task, flags) && state->selected &&
        state->named && !config.devices_chosen && is_in_fault(task))
        enter_fault(ring, task, 0);
    /* A stall in I/O is a refault, unless the thread is reclaiming and so writing to swap. */
    if (ring->notes.call.phase == PHASE_NONE && (flags & WAIT_MEMSTALL) &&
        (!(flags & WAIT_IO) || (task->flags & PF_MEMALLOC)) && state->selected && state->named &&
        is_user_thread(task))
        enter_reclaim(ring, task);
    return request;
}

static __always_inline void switch_out(struct ring *ring, struct task_struct *task, bool preempted,
                                       u64 now)
{
    struct thread_state *state = find_followed_state(task);

    if (!state || (task->__state & TASK_STATE_DEAD))
        return;

    u32 flags = preempted || !task->__state ? WAIT_PREEMPTED : sleep_flags(task);
    bool serves_request =
        ring->notes.call.phase != PHASE_SYSCALL && notice_work(ring, task, state, flags);

    state->call = ring->notes.call;
    state->start = ring->notes.start;

    /* Any thread that has used the storage may hold what a call waits for. So may any peer. */
    if (state->call.phase >= PHASE_SYSCALL || serves_request ||
        (layer_is_on(LAYER_IPC) && state->selected) ||
        (state->call.phase == PHASE_DEFERRED && (state->named || (flags & WAIT_UNINTERRUPTIBLE))) ||
        (state->named && ((task->flags & PF_KTHREAD) || (flags & WAIT_UNINTERRUPTIBLE)))) {
        /* A wake-up may overtake the switch, but an older one found the thread still running. */
        if (state->wake_ns + NOTABLE_NS < now)
            state->wake_ns = 0;
        state->off_ns = now;
        state->wait.flags = flags | (state->wait.flags & WAIT_BY_INTERRUPT);
        if (flags & WAIT_PREEMPTED)
            state->throttled_ns = cpu_throttled_ns(task);
    }
}

/* Remembers who has been keeping the CPU. A brief intruder does not displace a hog. */
static __always_inline void note_slice(struct cpu_notes *notes, struct task_struct *task, u64 now)
{
    u64 slice_ns = now - notes->switched_ns;

    notes->switched_ns = now;
    if (!task->pid || (int64_t)slice_ns <= NOTABLE_NS)
        return;

    bool is_recent = now - slice_ns < notes->hog_seen_ns + HOG_MEMORY_NS;

    if (is_recent && notes->hog.process == (u32)task->tgid) {
        notes->hog_ns += slice_ns;
    } else if (is_recent && slice_ns < HOG_MEMORY_NS && slice_ns * 4 < notes->hog_ns) {
        return;
    } else {
        notes->hog_ns = slice_ns;
    }
    if (notes->hog_thread != (u32)task->pid || *(u64 *)notes->hog.comm != comm_word(task, 0))
        describe_task(address_of(task), &notes->hog);
    notes->hog_thread = (u32)task->pid;
    notes->hog_seen_ns = now;
}

/* Zero where many threads shared the CPU: the last of them is no more to blame than the others. */
static __always_inline u32 name_occupant(struct cpu_notes *notes, u64 from_ns, u64 now)
{
    u64 kept_ns = notes->hog_seen_ns - from_ns;

    if (notes->hog_seen_ns < from_ns + NOTABLE_NS / 2 ||
        (kept_ns < notes->hog_ns ? kept_ns : notes->hog_ns) * HOG_SHARE < now - from_ns)
        return 0;
    send_description(notes->hog_thread, &notes->hog);
    return notes->hog_thread;
}

static __always_inline void switch_in(struct ring *ring, struct task_struct *task, u64 now)
{
    struct thread_state *state = find_followed_state(task);

    if (!state) {
        ring->notes.call = (struct open_call){0};
        return;
    }
    ring->notes.call = state->call;
    ring->notes.start = state->start;
    if (!state->off_ns) {
        state->wake_ns = 0;
        return;
    }

    bool preempted = state->wait.flags & WAIT_PREEMPTED;
    u64 runnable_from_ns = preempted ? state->off_ns : state->wake_ns;

    if (runnable_from_ns && now > runnable_from_ns + NOTABLE_NS) {
        if ((int64_t)(cpu_throttled_ns(task) - state->throttled_ns) >
            (int64_t)((now - runnable_from_ns) / 2))
            state->wait.flags |= WAIT_CPU_THROTTLED;
        else
            state->wait.occupant = name_occupant(&ring->notes, runnable_from_ns, now);
    }
    if (is_in_call(task, state) || now > state->off_ns + notable_ns(state) ||
        (layer_is_on(LAYER_IPC) && state->in_ipc))
        ring->notes.start.switches += fold_wait(ring, (u32)task->pid, state, now) ||
                                      send_wait(ring, (u32)task->pid, state, state->wake_ns, 0);
    forget_wait(state);
    release_exit(ring, task, state);
}

SEC("tp_btf/sched_switch")
int wait_switch(u64 *context)
{
    struct task_struct *previous = (struct task_struct *)context[1];
    struct task_struct *next = (struct task_struct *)context[2];
    struct ring *ring = this_ring();
    u64 now = bpf_ktime_get_ns();

    if (!ring)
        return 0;

    struct cpu_notes *notes = &ring->notes;

    notice_missed_switch(ring, previous);
    note_slice(notes, previous, now);
    end_finished_fault(previous, &notes->call);
    switch_out(ring, previous, (bool)context[0], now);
    notes->running = (u32)next->pid;
    switch_in(ring, next, now);
    return 0;
}

static __always_inline bool stack_is_due(struct cpu_notes *notes, struct thread_state *state,
                                         u64 now)
{
    u64 asleep_ns = now - state->off_ns;

    /* Many short sleeps earn a stack as one long one does. */
    state->unexplained_ns += asleep_ns;
    if (state->unexplained_ns < (state->wait.flags & WAIT_IO ? STACK_AFTER_IO_NS : STACK_AFTER_NS))
        return false;
    if (asleep_ns < STACK_ALWAYS_NS && notes->stack_budget_ns > now)
        return false;
    if (notes->stack_budget_ns + STACK_BURST_NS < now)
        notes->stack_budget_ns = now - STACK_BURST_NS;
    notes->stack_budget_ns += STACK_INTERVAL_NS;
    state->unexplained_ns = 0;
    return true;
}

SEC("tp_btf/sched_waking")
int wait_wake(u64 *context)
{
    struct task_struct *task = (struct task_struct *)context[0];
    struct thread_state *state = find_followed_state(task);

    if (!state || !(state->named || state->selected))
        return 0;

    struct task_struct *waker = bpf_get_current_task_btf();
    bool by_interrupt = in_interrupt(context, waker);
    struct ring *ring = this_ring();
    u64 now = bpf_ktime_get_ns();

    state->wake_ns = now;
    state->throttled_ns = cpu_throttled_ns(task);
    state->wait.waker = by_interrupt ? 0 : (u32)waker->pid;
    state->wait.waker_cpu = bpf_get_smp_processor_id();
    state->wait.flags &= ~WAIT_BY_INTERRUPT;
    state->wait.flags |= by_interrupt ? WAIT_BY_INTERRUPT : 0;
    if (!ring || !state->off_ns || now < state->off_ns || (state->wait.flags & WAIT_PREEMPTED))
        return 0;
    if (!is_in_call(task, state) &&
        (!(state->wait.flags & WAIT_UNINTERRUPTIBLE) || now < state->off_ns + notable_ns(state)))
        return 0;
    if (is_newcomer(state))
        mention_task(address_of(task));
    if (stack_is_due(&ring->notes, state, now)) {
        send_stack(ring, task);
        if (!by_interrupt && !is_named(ring, waker))
            mention_task(address_of(waker));
    }
    return 0;
}

/* A stack taken from outside leaves out the frames of locks, so these two tell them instead. */
UNPREEMPTED(contention_begin, wait_lock)
{
    u64 lock = context[0];
    u32 kind = (u32)context[1];

    if (!lock_may_sleep(kind))
        return 0;

    struct ring *ring = this_ring();
    struct thread_state *state = find_state(bpf_get_current_task_btf());

    if (!ring || !state || !(state->named || ring->notes.call.phase == PHASE_DEFERRED))
        return 0;

    u64 owner = lock_owner(lock, kind);

    state->lock = lock;
    state->wait.hint = kind & CONTENTION_PERCPU ? WAIT_HINT_FREEZE : WAIT_HINT_LOCK;
    if (ring->notes.call.type == CALL_RENAME && is_rename_lock(lock))
        state->wait.hint = WAIT_HINT_RENAME;
    state->wait.holder = owner ? thread_id(owner) : 0;
    if (owner && ring->notes.call.phase != PHASE_NONE)
        mention_task(owner);
    return 0;
}

SEC("tp_btf/contention_end")
int wait_unlock(u64 *context)
{
    struct thread_state *state = find_state(bpf_get_current_task_btf());

    if (state && state->lock == context[0]) {
        state->lock = 0;
        state->wait.hint = WAIT_HINT_NONE;
        state->wait.holder = 0;
    }
    return 0;
}

__noinline int note_file_lock(u64 request, u32 blocks)
{
    struct thread_state *state = find_state(bpf_get_current_task_btf());
    struct ring *ring = this_ring();

    if (!state || !ring || ring->notes.call.phase == PHASE_NONE)
        return 0;
    state->wait.hint = blocks ? WAIT_HINT_FILE_LOCK : WAIT_HINT_NONE;
    state->wait.holder = blocks ? file_lock_holder(request) : 0;
    mention_by_id(state->wait.holder);
    return 0;
}

SEC("tp_btf/flock_lock_inode")
int wait_flock(u64 *context)
{
    return note_file_lock(address_of((void *)context[1]), (int)context[2] == FILE_LOCK_DEFERRED);
}

SEC("tp_btf/posix_lock_inode")
int wait_posix_lock(u64 *context)
{
    return note_file_lock(address_of((void *)context[1]), (int)context[2] == FILE_LOCK_DEFERRED);
}

SEC("tp_btf/break_lease_block")
int wait_lease(u64 *context)
{
    return note_file_lock(address_of((void *)context[1]), true);
}

/* A call that was already asleep when tracing began is the one most worth seeing. */
static __always_inline void adopt_sleeper(struct ring *ring, struct task_struct *task)
{
    const struct pt_regs *regs = user_registers(task);
    bool narrow = is_32_bit_call(task);
    const struct syscall_spec *spec = syscall_spec_of(syscall_number(regs), narrow);
    struct call_event call = {.flags = CALL_BEGAN_BEFORE};
    u64 args[ARG_SLOTS] = {[AT_FILE_POSITION] = ~0ULL};
    struct open_call open = {.phase = PHASE_SYSCALL};

    if (!spec || spec->form == FORM_IGNORED || spec->form > FORM_NO_FILE)
        return;

    struct thread_state *state = make_state(task);

    if (!state || state->call.phase != PHASE_NONE)
        return;
    refresh_state(task, state);
    if (!state->selected)
        return;
    syscall_arguments(regs, narrow, args);
    call.call = spec->call;
    if (spec->form >= FORM_QUIET_PATH ? config.devices_chosen
                                      : !describe_file_call(task, spec, args, &call, &open))
        return;
    /* The vectors are in memory that cannot be read from here. */
    if (spec->form == FORM_VECTOR)
        call.flags &= ~CALL_HAS_BYTES;
    name_thread(task, state);

    u32 flags = sleep_flags(task);

    if ((flags & WAIT_UNINTERRUPTIBLE) && send_enter(ring, (u32)task->pid, &call)) {
        state->call = open;
        state->start = call_start_of(task, (u32)syscall_number(regs));
        state->start.switches--; /* the present sleep's wait is yet to be sent */
        state->wait.flags = flags;
        state->off_ns = bpf_ktime_get_ns();
        state->wake_ns = 0;
    }
}

SEC("iter/task")
int adopt_sleepers(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct ring *ring = this_ring();

    if (task && ring && is_user_thread(task) && !task_is_on_cpu(task) &&
        (sleep_flags(task) & WAIT_UNINTERRUPTIBLE))
        adopt_sleeper(ring, task);
    return 0;
}

/* A hung disk wakes nobody, so its sleepers are looked at now and then. */
SEC("iter/task")
int snapshot_sleepers(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct ring *ring = this_ring();
    struct thread_state *state = task ? find_state(task) : NULL;

    if (!ring || !state || !state->off_ns)
        return 0;
    if (!is_in_call(task, state) && !(state->wait.flags & WAIT_UNINTERRUPTIBLE))
        return 0;
    if (is_newcomer(state))
        mention_task(address_of(task));

    bool asleep = task->__state & (TASK_STATE_INTERRUPTIBLE | TASK_STATE_UNINTERRUPTIBLE);

    if (asleep && bpf_ktime_get_ns() > state->off_ns + STACK_AFTER_IO_NS)
        send_stack(ring, task);
    send_wait(ring, (u32)task->pid, state, asleep ? 0 : state->wake_ns, WAIT_UNFINISHED);
    return 0;
}
