/* Where each thread's time went, and each CPU's, by the scheduler's and the system calls' events.
 */
#pragma once

#include "base/histogram.h"
#include "base/map.h"
#include "select/scope.h"
#include "stats/by_index.h"

enum task_state {
    STATE_UNKNOWN, /* a switch is missing from the trace */
    STATE_CPU,
    STATE_RUNQUEUE,
    STATE_IO_WAIT, /* any uninterruptible sleep, as in the load average */
    STATE_SLEEP,
    STATE_COUNT,
    STATE_NONE = STATE_COUNT, /* not yet seen, or dead */
};

struct time_total {
    uint64_t count;
    uint64_t total_ns;
    uint64_t max_ns;
};

static inline void time_total_add(struct time_total *total, uint64_t ns)
{
    total->count++;
    total->total_ns += ns;
    total->max_ns = MAX(total->max_ns, ns);
}

static inline uint64_t time_total_mean(const struct time_total *total)
{
    return total->count ? total->total_ns / total->count : 0;
}

struct syscall_total {
    uint16_t syscall; /* enum syscall_id */
    uint64_t count;   /* of entries */
    uint64_t failed;
    struct time_total returned;
};

typedef VEC(struct syscall_total) syscall_totals;

struct task {
    const struct thread *thread;
    uint64_t ns[STATE_COUNT];
    uint64_t switches; /* off a CPU */
    uint64_t preemptions;
    uint64_t migrations;
    uint64_t faults;
    uint64_t syscall_count;
    struct time_total runqueue;      /* each wait for a CPU that ended */
    syscall_totals syscalls;         /* in the end, the longest first */
    const struct thread *waited_for; /* whose wake-ups ended the most sleep, or NULL */
    uint64_t waited_for_ns;

    /* The collector's own */
    uint8_t state;
    bool woken_early; /* on its way off the CPU */
    uint64_t since_ns;
    size_t gaps_seen;
    size_t open_syscall; /* its place in `syscalls`, plus one */
    uint64_t syscall_since_ns;
};

struct cpu_time {
    uint64_t busy_ns;
    uint64_t switches;
    bool seen; /* false for one that has no events */

    /* The collector's own */
    struct task *running;
    bool running_is_known;
    uint64_t since_ns;
};

struct task_times {
    struct scope scope;
    struct by_index tasks;
    VEC(struct cpu_time) cpus;
    struct histogram runqueue; /* of all threads together */
    uint64_t first_ns;         /* of the scheduler's events, or NO_TIME */
    bool has_syscalls;
    bool has_faults;

    /* The collector's own */
    struct map sleep_by_waker;
    VEC(uint64_t) gap_starts;
    uint64_t gap_end_ns;
};

void task_times_observe(struct task_times *times, struct scope scope);

/* Counts up to the end of the trace, and sorts `tasks.records`, the most CPU time first. */
void task_times_finish(struct task_times *times);
void task_times_free(struct task_times *times);

/* False for a thread that slept throughout. */
bool task_was_active(const struct task *task);

static inline bool task_times_has_sched(const struct task_times *times)
{
    return times->first_ns != NO_TIME;
}

/* System calls and page faults are recorded only of the chosen threads. */
bool task_times_has_own_events(const struct task_times *times, const struct task *task);
