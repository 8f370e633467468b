/* Sending facts and the names that they need, and the tables that the probes of `watch` keep. */
#pragma once

#include "bpf/include/thread.h"

/* An array, since a hash map or task storage would cost more than all the rest. */
#define TABLE(name, map_type, entry, count) \
    struct {                                \
        __uint(type, map_type);             \
        __uint(max_entries, count);         \
        __type(key, u32);                   \
        __type(value, entry);               \
    } name SEC(".maps")

static __always_inline void *entry_in(void *table, u32 index)
{
    return bpf_map_lookup_elem(table, &index);
}

/* `bits` of a hash that depends on all of the value. */
static __always_inline u32 spread(u64 value, u32 bits)
{
    return (u32)(value * 0x9e3779b97f4a7c15ULL >> (64 - bits));
}

/* The fact follows the event, with only its time filled in. NULL with the drop counted. */
static __always_inline struct event *fact_begin(enum fact_type type, u32 thread, u32 bytes)
{
    struct ring *ring = this_ring();
    struct event *event =
        ring ? event_begin_with_tail(ring, EVENT_FACT, thread, tail_slots_for(bytes)) : NULL;

    if (event) {
        event->text.id = type;
        event->text.text.size = bytes;
        *(u64 *)(event + 1) = event->time_ns;
    }
    return event;
}

static __always_inline void fact_commit(struct event *event, u32 bytes)
{
    event_commit_with_tail(event, EVENT_FACT, tail_slots_for(bytes));
}

__noinline int send_with_leader(u64 task)
{
    if (leader_of(task) != task)
        send_task_and_cgroup(leader_of(task), 0);
    return send_task_and_cgroup(task, 0);
}

/* Names it again after a rename, or a move to another cgroup. Returns the thread. */
static __always_inline u32 make_known(const struct task_struct *task)
{
    u64 stamp = comm_word(task, 0) + comm_word(task, 1) + task->start_time +
                address_of(POINTER_IN(task, cgroups));
    uint64_t *slot = name_stamp((u32)task->pid);

    if (*slot != stamp && task->pid && send_with_leader(address_of(task)))
        *slot = stamp;
    return (u32)task->pid;
}
