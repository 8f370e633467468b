/* Makes one wait out of a thread's switch out, its wake-up and its switch in. */
#include "base/units.h"
#include "import/timeline.h"

/* Where a line has no flags, a wake-up this soon after a completion is taken to be part of it. */
#define COMPLETION_NS (500 * NS_PER_US)

struct party {
    uint32_t thread;
    struct scan comm;
};

enum state {
    STATE_RUNNABLE,
    STATE_ASLEEP,
    STATE_UNINTERRUPTIBLE,
    STATE_DEAD,
};

static bool scan_state(struct scan text, enum state *state)
{
    const int64_t uninterruptible = 0x2, dead = 0x30, any_sleep = 0xff, no_load = 0x400;
    int64_t bits;

    scan_blanks(&text);
    if (scan_integer(&text, &bits)) {
        *state = !(bits & any_sleep)                                       ? STATE_RUNNABLE
                 : bits & dead                                             ? STATE_DEAD
                 : (bits & (uninterruptible | no_load)) == uninterruptible ? STATE_UNINTERRUPTIBLE
                                                                           : STATE_ASLEEP;
        return true;
    }
    if (!scan_size(text))
        return false;
    *state = *text.next == 'R'                        ? STATE_RUNNABLE
             : *text.next == 'D'                      ? STATE_UNINTERRUPTIBLE
             : *text.next == 'X' || *text.next == 'Z' ? STATE_DEAD
                                                      : STATE_ASLEEP;
    return true;
}

/* The short form of trace-cmd and perf: "comm:pid [priority]". */
static bool scan_party(struct scan *text, struct party *party)
{
    const char *bracket = memrchr(text->next, '[', scan_size(*text));
    const char *colon = bracket ? memrchr(text->next, ':', (size_t)(bracket - text->next)) : NULL;

    if (!colon)
        return false;
    party->comm = (struct scan){text->next, colon};
    scan_blanks(&party->comm);
    text->next = colon + 1;
    return scan_u32(text, &party->thread) && scan_text(text, "[") && scan_until(text, "]", NULL);
}

static bool scan_switch(struct scan text, struct party *previous, enum state *state,
                        struct party *next)
{
    struct scan before;
    int64_t priority;

    /* The last field shows that the line is whole. */
    if (field_integer(text, "next_prio", &priority))
        return field_u32(text, "prev_pid", &previous->thread) &&
               field_text(text, "prev_comm", &previous->comm) &&
               field_text(text, "prev_state", &before) && scan_state(before, state) &&
               field_u32(text, "next_pid", &next->thread) &&
               field_text(text, "next_comm", &next->comm);
    return scan_until(&text, "==>", &before) && scan_party(&before, previous) &&
           scan_state(before, state) && scan_party(&text, next);
}

static void add_wait(struct timeline *timeline, struct thread_state *thread, uint64_t time_ns,
                     unsigned cpu)
{
    struct window *window = timeline->window;
    struct wait_event wait = thread->wait;
    uint64_t woken_ns =
        thread->woken ? MIN(MAX(thread->woken_ns, thread->out_ns), time_ns) : time_ns;

    wait.asleep_ns = woken_ns - thread->out_ns;
    wait.runnable_ns = time_ns - woken_ns;
    if (thread->stack.count) {
        struct blob stack = window_keep(window, thread->stack.items, thread->stack.count);

        window_add(window, EVENT_WAIT_STACK, time_ns, thread->thread, cpu)->text.text = stack;
    }
    window_add(window, EVENT_WAIT, time_ns, thread->thread, cpu)->wait = wait;
}

static void switch_out(struct timeline *timeline, struct thread_state *thread, enum state state,
                       uint64_t time_ns)
{
    thread->off_cpu = state != STATE_DEAD;
    thread->out_ns = time_ns;
    thread->stack.count = 0;
    if (state == STATE_RUNNABLE) {
        thread->wait = (struct wait_event){.flags = WAIT_PREEMPTED};
        thread->woken = true;
        thread->woken_ns = time_ns;
        return;
    }
    thread->wait.flags &= WAIT_BY_INTERRUPT;
    if (state == STATE_UNINTERRUPTIBLE)
        thread->wait.flags |= WAIT_UNINTERRUPTIBLE;
    syscalls_note_sleep(timeline, thread, state == STATE_UNINTERRUPTIBLE);
}

static void switch_in(struct timeline *timeline, struct thread_state *thread,
                      const struct tracepoint *tracepoint, uint32_t occupant)
{
    thread->wait.occupant = occupant;
    if (thread->off_cpu && thread->out_ns <= tracepoint->time_ns)
        add_wait(timeline, thread, tracepoint->time_ns, tracepoint->cpu);
    thread->off_cpu = thread->woken = false;
    thread->wait = (struct wait_event){0};
}

static bool read_switch(struct timeline *timeline, const struct tracepoint *tracepoint)
{
    struct cpu_state *cpu = &timeline->cpus.items[tracepoint->cpu];
    struct party previous, next;
    enum state state;

    if (!scan_switch(tracepoint->text, &previous, &state, &next))
        return false;
    timeline->has_switches = true;
    timeline_name(timeline, previous.thread, previous.comm);
    timeline_name(timeline, next.thread, next.comm);

    struct thread_state *leaving = timeline_thread(timeline, previous.thread);
    struct thread_state *arriving = timeline_thread(timeline, next.thread);

    if (leaving) {
        window_introduce(timeline->window, tracepoint->time_ns, previous.thread, tracepoint->cpu);
        switch_out(timeline, leaving, state, tracepoint->time_ns);
    }
    if (arriving)
        switch_in(timeline, arriving, tracepoint, previous.thread);
    cpu->switched_out = state == STATE_RUNNABLE ? NULL : leaving;
    cpu->completed_ns = 0;
    return true;
}

static bool is_in_interrupt(const struct timeline *timeline, const struct tracepoint *tracepoint)
{
    const struct cpu_state *cpu = &timeline->cpus.items[tracepoint->cpu];

    if (!tracepoint->thread || tracepoint->context != CONTEXT_UNKNOWN)
        return !tracepoint->thread || tracepoint->context == CONTEXT_INTERRUPT;
    return cpu->completed_ns && cpu->completer == tracepoint->thread &&
           tracepoint->time_ns - cpu->completed_ns < COMPLETION_NS;
}

static bool read_wakeup(struct timeline *timeline, const struct tracepoint *tracepoint)
{
    struct scan text = tracepoint->text;
    struct party woken;
    int64_t priority;

    if (!(field_integer(text, "prio", &priority) ? field_u32(text, "pid", &woken.thread)
                                                 : scan_party(&text, &woken)))
        return false;

    struct thread_state *thread = timeline_thread(timeline, woken.thread);
    bool by_interrupt = is_in_interrupt(timeline, tracepoint);

    /* Of sched_waking and sched_wakeup the first counts. It may even precede the switch out. */
    if (!thread || (thread->off_cpu && thread->woken && thread->woken_ns >= thread->out_ns))
        return true;
    if (!by_interrupt)
        window_introduce(timeline->window, tracepoint->time_ns, tracepoint->thread,
                         tracepoint->cpu);
    thread->woken = true;
    thread->woken_ns = tracepoint->time_ns;
    thread->wait.waker = by_interrupt ? 0 : tracepoint->thread;
    thread->wait.waker_cpu = (uint16_t)tracepoint->cpu;
    thread->wait.flags &= ~WAIT_BY_INTERRUPT;
    thread->wait.flags |= by_interrupt ? WAIT_BY_INTERRUPT : 0;
    return true;
}

/* Android's kernels say, at the wake-up, where an uninterruptible sleep was. */
static bool read_blocked_reason(struct timeline *timeline, const struct tracepoint *tracepoint)
{
    struct scan caller;
    uint32_t sleeper, in_iowait;

    if (!field_u32(tracepoint->text, "pid", &sleeper) ||
        (!field_u32(tracepoint->text, "iowait", &in_iowait) &&
         !field_u32(tracepoint->text, "io_wait", &in_iowait)))
        return false;

    struct thread_state *thread = timeline_thread(timeline, sleeper);

    if (!thread || !thread->off_cpu)
        return true;
    thread->wait.flags |= in_iowait ? WAIT_IO : 0;
    if (!thread->stack.count && field_text(tracepoint->text, "caller", &caller)) {
        timeline->stack_owner = thread;
        timeline_add_frame(timeline, caller);
        timeline->stack_owner = NULL;
    }
    return true;
}

enum verdict waits_add(struct timeline *timeline, const struct tracepoint *tracepoint)
{
    bool valid;

    if (scan_is(tracepoint->name, "sched_switch"))
        valid = read_switch(timeline, tracepoint);
    else if (scan_is(tracepoint->name, "sched_waking") || scan_is(tracepoint->name, "sched_wakeup"))
        valid = read_wakeup(timeline, tracepoint);
    else if (scan_is(tracepoint->name, "sched_blocked_reason"))
        valid = read_blocked_reason(timeline, tracepoint);
    else
        return VERDICT_UNRELATED;
    return valid ? VERDICT_USED : VERDICT_MALFORMED;
}

void waits_finish(struct timeline *timeline, struct thread_state *thread, uint64_t time_ns)
{
    bool matters =
        (thread->syscall && thread->call_added) || (thread->wait.flags & WAIT_UNINTERRUPTIBLE);

    if (!thread->off_cpu || !matters || thread->out_ns > time_ns)
        return;
    thread->woken &= thread->woken_ns >= thread->out_ns;
    thread->wait.flags |= WAIT_UNFINISHED;
    add_wait(timeline, thread, time_ns, 0);
}
