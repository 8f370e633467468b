/* Passes the scheduler's events on, and makes a wait of each switch out, wake-up and switch in. */
#include "base/units.h"
#include "import/ftrace/timeline.h"

/* Where a line has no flags, a wake-up this soon after a completion is taken to be part of it. */
#define COMPLETION_NS (500 * NS_PER_US)

struct party {
    uint32_t thread;
    struct scan comm;
    int64_t priority;
};

static enum run_state state_of_bits(int64_t bits)
{
    const int64_t uninterruptible = 0x2, stopped = 0xc, dead = 0x30, any_sleep = 0xff;
    const int64_t idle = 0x80, no_load = 0x400; /* before Linux 4.14, the first meant killable */

    if (!(bits & any_sleep))
        return RUN_RUNNABLE;
    if (bits & dead)
        return RUN_DEAD;
    if (bits == idle || (bits & no_load))
        return RUN_IDLE;
    if (bits & stopped)
        return RUN_STOPPED;
    return bits & uninterruptible ? RUN_UNINTERRUPTIBLE : RUN_ASLEEP;
}

static enum run_state state_of_letter(char letter)
{
    switch (letter) {
    case 'R':
        return RUN_RUNNABLE;
    case 'D':
        return RUN_UNINTERRUPTIBLE;
    case 'I':
    case 'W': /* trace-cmd's letter for the same bit */
        return RUN_IDLE;
    case 'T':
    case 't':
        return RUN_STOPPED;
    case 'X':
    case 'Z':
        return RUN_DEAD;
    default:
        return RUN_ASLEEP;
    }
}

static bool scan_state(struct scan text, enum run_state *state)
{
    int64_t bits;

    scan_blanks(&text);
    if (!scan_size(text))
        return false;
    *state = scan_integer(&text, &bits) ? state_of_bits(bits) : state_of_letter(*text.next);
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
    return scan_u32(text, &party->thread) && scan_text(text, "[") &&
           scan_integer(text, &party->priority) && scan_until(text, "]", NULL);
}

static bool scan_switch(struct scan text, struct party *previous, enum run_state *state,
                        struct party *next)
{
    struct scan before;

    /* The last field shows that the line is whole. */
    if (scan_has(text, " next_prio=") &&
        field_comm(&text, "prev_comm", " prev_pid=", &previous->comm))
        return field_integer(text, "prev_prio", &previous->priority) &&
               field_u32(text, "prev_pid", &previous->thread) &&
               field_text(text, "prev_state", &before) && scan_state(before, state) &&
               field_comm(&text, "next_comm", " next_pid=", &next->comm) &&
               field_u32(text, "next_pid", &next->thread) &&
               field_integer(text, "next_prio", &next->priority);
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
        struct blob stack = blob_duplicate(thread->stack.items, thread->stack.count);

        window_add(window, EVENT_WAIT_STACK, time_ns, thread->thread, cpu)->text.text = stack;
    }
    window_add(window, EVENT_WAIT, time_ns, thread->thread, cpu)->wait = wait;
}

static void switch_out(struct timeline *timeline, struct thread_state *thread, enum run_state state,
                       uint64_t time_ns)
{
    thread->has_switched = true;
    thread->off_cpu = state != RUN_DEAD;
    thread->out_ns = time_ns;
    thread->stack.count = 0;
    if (state == RUN_RUNNABLE) {
        thread->wait = (struct wait_event){.flags = WAIT_PREEMPTED};
        thread->woken = true;
        thread->woken_ns = time_ns;
        return;
    }
    thread->wait.flags &= WAIT_BY_INTERRUPT;
    if (state == RUN_UNINTERRUPTIBLE)
        thread->wait.flags |= WAIT_UNINTERRUPTIBLE;
    syscalls_note_sleep(timeline, thread, state == RUN_UNINTERRUPTIBLE);
}

static void switch_in(struct timeline *timeline, struct thread_state *thread,
                      const struct tracepoint *tracepoint, uint32_t occupant)
{
    thread->wait.occupant = occupant;
    if (thread->off_cpu && thread->out_ns <= tracepoint->time_ns)
        add_wait(timeline, thread, tracepoint->time_ns, tracepoint->cpu);
    thread->has_switched = true;
    thread->off_cpu = thread->woken = false;
    thread->wait = (struct wait_event){0};
}

/*
 * A trace of one process has its switches out, but no switch in and seldom a wake-up: those happen
 * while another runs. The wait then lasts until the thread's next event.
 */
void waits_note_running(struct timeline *timeline, struct thread_state *thread,
                        const struct tracepoint *tracepoint)
{
    if (!thread || !thread->off_cpu)
        return;
    thread->woken &= thread->woken_ns >= thread->out_ns;
    thread->wait.flags |= WAIT_END_UNSEEN;
    switch_in(timeline, thread, tracepoint, 0);
}

static struct sched_event *add_event(struct timeline *timeline, const struct tracepoint *tracepoint,
                                     enum event_kind kind, uint32_t thread)
{
    return &window_add(timeline->window, kind, tracepoint->time_ns, thread, tracepoint->cpu)->sched;
}

static bool read_switch(struct timeline *timeline, const struct tracepoint *tracepoint)
{
    struct cpu_state *cpu = &timeline->cpus.items[tracepoint->cpu];
    struct party previous, next;
    enum run_state state;

    if (!scan_switch(tracepoint->text, &previous, &state, &next))
        return false;
    timeline->has_switches = true;
    timeline_name(timeline, previous.thread, previous.comm);
    timeline_name(timeline, next.thread, next.comm);

    struct thread_state *leaving = timeline_thread(timeline, previous.thread);
    struct thread_state *arriving = timeline_thread(timeline, next.thread);

    waits_note_running(timeline, leaving, tracepoint);
    window_introduce(timeline->window, tracepoint->time_ns, next.thread, tracepoint->cpu);
    *add_event(timeline, tracepoint, EVENT_SWITCH, previous.thread) = (struct sched_event){
        .next = next.thread,
        .priority = (int16_t)previous.priority,
        .next_priority = (int16_t)next.priority,
        .state = state,
    };
    if (leaving)
        switch_out(timeline, leaving, state, tracepoint->time_ns);
    if (arriving)
        switch_in(timeline, arriving, tracepoint, previous.thread);
    cpu->switched_out = state == RUN_RUNNABLE ? NULL : leaving;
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

static bool scan_fields_of_party(struct scan text, struct party *party)
{
    field_comm(&text, "comm", " pid=", &party->comm);
    return field_integer(text, "prio", &party->priority) && field_u32(text, "pid", &party->thread);
}

static bool scan_wakeup(struct scan text, struct party *woken, uint32_t *cpu)
{
    if (scan_fields_of_party(text, woken)) {
        field_u32(text, "target_cpu", cpu);
        return true;
    }
    if (!scan_party(&text, woken))
        return false;
    if (scan_until(&text, "CPU:", NULL))
        scan_u32(&text, cpu);
    return true;
}

static void add_wake(struct timeline *timeline, const struct tracepoint *tracepoint,
                     struct party woken, uint32_t cpu, bool by_interrupt)
{
    bool is_new = scan_is(tracepoint->name, "sched_wakeup_new");

    /* With both tracepoints on, sched_wakeup repeats sched_waking. */
    timeline->has_wakings |= scan_is(tracepoint->name, "sched_waking");
    if (timeline->has_wakings && scan_is(tracepoint->name, "sched_wakeup"))
        return;
    timeline_name(timeline, woken.thread, woken.comm);
    window_introduce(timeline->window, tracepoint->time_ns, woken.thread, tracepoint->cpu);
    *add_event(timeline, tracepoint, EVENT_WAKE, by_interrupt ? 0 : tracepoint->thread) =
        (struct sched_event){
            .target = woken.thread,
            .to_cpu = (uint16_t)cpu,
            .priority = (int16_t)woken.priority,
            .flags = (by_interrupt ? SCHED_BY_INTERRUPT : 0) | (is_new ? SCHED_NEW_THREAD : 0),
        };
}

static bool read_wakeup(struct timeline *timeline, const struct tracepoint *tracepoint)
{
    struct party woken = {0};
    uint32_t cpu = tracepoint->cpu;

    if (!scan_wakeup(tracepoint->text, &woken, &cpu))
        return false;

    struct thread_state *thread = timeline_thread(timeline, woken.thread);
    bool by_interrupt = is_in_interrupt(timeline, tracepoint);

    waits_note_running(timeline, timeline_thread(timeline, tracepoint->thread), tracepoint);
    add_wake(timeline, tracepoint, woken, cpu, by_interrupt);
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

static bool read_migration(struct timeline *timeline, const struct tracepoint *tracepoint)
{
    struct party moved = {0};
    uint32_t from, to;

    if (!scan_fields_of_party(tracepoint->text, &moved) ||
        !field_u32(tracepoint->text, "orig_cpu", &from) ||
        !field_u32(tracepoint->text, "dest_cpu", &to))
        return false;
    timeline_name(timeline, moved.thread, moved.comm);
    *add_event(timeline, tracepoint, EVENT_MIGRATE, moved.thread) = (struct sched_event){
        .from_cpu = (uint16_t)from, .to_cpu = (uint16_t)to, .priority = (int16_t)moved.priority};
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
    else if (scan_is(tracepoint->name, "sched_waking") ||
             scan_is(tracepoint->name, "sched_wakeup") ||
             scan_is(tracepoint->name, "sched_wakeup_new"))
        valid = read_wakeup(timeline, tracepoint);
    else if (scan_is(tracepoint->name, "sched_migrate_task"))
        valid = read_migration(timeline, tracepoint);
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
