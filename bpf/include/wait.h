/* Ending a wait, which waits.bpf.c begins. */
#pragma once

#include "bpf/include/fold.h"
#include "bpf/include/thread.h"

/* The entry of the thread's system call, if the hint leads to it and it has had no exit. */
static __always_inline bool call_takes_steps(const struct event *record, u32 thread)
{
    if (record->thread != thread)
        return false;
    if (record_is(record, EVENT_FOLDED_CALL))
        return !record->folded_call.exit_ns;
    return record_is(record, EVENT_CALL_ENTER) &&
           !(record->call.request | record->call.late_ns | record->call.bytes >> 32);
}

/* For a wait that ends `now`, and of which nothing is known but its times and its waker. */
static __always_inline bool fold_wait(struct ring *ring, u32 thread,
                                      const struct thread_state *state, u64 now)
{
    const struct wait_event *wait = &state->wait;

    if (!config.folds || (wait->file | wait->offset | (wait->occupant | wait->holder | wait->hint)))
        return false;

    u64 hint = ONCE(*call_hint(ring, thread));
    struct event *record = hinted_record(ring, hint);
    struct folded_call *steps = &record->folded_call;

    if (!call_takes_steps(record, thread) || steps->leave_ns || !fold_lock(ring, hint))
        return false;

    /* From here on, times count from the call's entry. */
    u64 end_ns = now - record->time_ns;
    u64 off_ns = state->off_ns - record->time_ns;
    u64 wake_ns = wait->flags & WAIT_PREEMPTED ? off_ns : state->wake_ns - record->time_ns;

    if (end_ns > FOLD_SPAN_NS || wake_ns > end_ns || off_ns > wake_ns || !off_ns) {
        fold_unlock(ring);
        return false;
    }
    steps->leave_ns = off_ns;
    steps->asleep_ns = wake_ns - off_ns;
    steps->runnable_ns = end_ns - wake_ns;
    steps->waker = wait->waker;
    steps->waker_cpu = wait->waker_cpu;
    steps->wait_flags = wait->flags;
    step_commit(ring, record, EVENT_FOLDED_CALL);
    return true;
}

/* Sends the wait as it stands at the event's own time. `woken_ns` is zero if it still sleeps. */
static __always_inline bool send_wait(struct ring *ring, u32 thread,
                                      const struct thread_state *state, u64 woken_ns, u32 flags)
{
    struct event *event = event_begin(ring, EVENT_WAIT, thread);

    if (!event)
        return false;

    u64 off_ns = state->off_ns;
    u64 wake_ns = woken_ns ? woken_ns : event->time_ns;

    /* A thread can be woken while it is still on its way off the CPU. */
    if (wake_ns < off_ns || (state->wait.flags & WAIT_PREEMPTED))
        wake_ns = off_ns;
    event->wait = state->wait;
    event->wait.flags |= flags;
    if (off_ns && wake_ns <= event->time_ns) {
        event->wait.asleep_ns = wake_ns - off_ns;
        event->wait.runnable_ns = event->time_ns - wake_ns;
    }
    event_commit(event, EVENT_WAIT);
    return true;
}

static __always_inline void forget_wait(struct thread_state *state)
{
    bool preempted = state->wait.flags & WAIT_PREEMPTED;

    state->off_ns = state->wake_ns = 0;
    state->wait.waker = state->wait.occupant = 0;
    state->wait.waker_cpu = 0;
    state->wait.flags = 0;
    /* No tracepoint ends these. */
    if (!preempted &&
        (state->wait.hint == WAIT_HINT_WRITEBACK || state->wait.hint == WAIT_HINT_FILE_LOCK)) {
        state->wait.hint = WAIT_HINT_NONE;
        state->wait.file = state->wait.offset = state->wait.holder = 0;
    }
}

__noinline int resume_unseen(void)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread_state *state = find_state(task);
    struct ring *ring = this_ring();

    if (!ring)
        return 0;
    ring->notes.running = (u32)task->pid;
    ring->notes.switched_ns = bpf_ktime_get_ns(); /* how long it has run is not known */
    ring->notes.call = (struct open_call){0};
    if (!state)
        return 0;
    ring->notes.call = state->call;
    ring->notes.start = state->start;
    if (state->off_ns) {
        send_wait(ring, (u32)task->pid, state, state->wake_ns, WAIT_END_UNSEEN);
        forget_wait(state);
    }
    return 0;
}

/* Not every kernel runs the probes at every switch, and a thread's call must not go astray. */
static __always_inline void notice_missed_switch(struct ring *ring, const struct task_struct *task)
{
    if (ring->notes.running != (u32)task->pid)
        resume_unseen();
}
