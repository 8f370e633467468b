/* What is remembered of each thread's time off the CPU. */
#pragma once

#include "bpf/include/sleeps.h"
#include "bpf/watch/facts.h"

enum {
    SLEEPER_SLOTS = 1 << 14,
    TURN_SLOTS = 1 << 15,
};

/* For a thread that sleeps uninterruptibly, or has turned out to wait long in a storage call. */
struct sleeper {
    u32 thread;
    u32 switches; /* its count as it left the CPU, which shows a switch that was missed */
    u64 off_ns;   /* zero while it runs */
    u64 wake_ns;
    u64 waited_ns;   /* in this call */
    u64 checked_ns;  /* `waited_ns` when it was last seen to be the same call */
    u32 in_detail;   /* this many more of its sleeps are sent however short, with their bios */
    u32 fingerprint; /* of the call */
    u64 call_ns;
    u64 seen_ns; /* at that check */
    u64 lock;
    struct wait_event wait; /* until it is sent, `file` is an address space */
};

/* For every thread: when it last came onto a CPU, left one or was woken. It needs no clock. */
struct turn {
    u32 thread;
    u32 tick;
    u64 throttled_ns; /* cpu_throttled_ns() as it was preempted, or woken in a storage call */
};

/* The thread that has lately had most of a CPU. Only a turn that spans a tick counts. */
struct occupant {
    u32 thread;
    u32 ticks;
    u32 last_tick;
};

TABLE(occupants, BPF_MAP_TYPE_PERCPU_ARRAY, struct occupant, 1);
TABLE(sleepers, BPF_MAP_TYPE_ARRAY, struct sleeper, SLEEPER_SLOTS);
TABLE(turns, BPF_MAP_TYPE_ARRAY, struct turn, TURN_SLOTS);

/* The slot may be another thread's. */
static __always_inline struct sleeper *sleeper_slot(u32 thread)
{
    return entry_in(&sleepers, thread & (SLEEPER_SLOTS - 1));
}

/* A process's threads have neighbouring ids, and should not share a cache line. */
static __always_inline struct turn *turn_slot(u32 thread)
{
    return entry_in(&turns, thread * 5 & (TURN_SLOTS - 1));
}

/* NULL, and counted, while another thread's sleep is being timed there. */
static __always_inline struct sleeper *claim_sleeper(u32 thread)
{
    struct sleeper *sleeper = sleeper_slot(thread);

    if (!sleeper || sleeper->thread == thread)
        return sleeper;
    if (sleeper->off_ns) {
        __sync_fetch_and_add(&shared.threads_untracked, 1);
        return NULL;
    }
    __builtin_memset(sleeper, 0, sizeof(*sleeper));
    sleeper->thread = thread;
    return sleeper;
}
