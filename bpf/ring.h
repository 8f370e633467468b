/* Writing events into this CPU's ring. abi.h describes the layout. */
#pragma once

#include "kernel.h"

/* Capture sets the sizes. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(key_size, sizeof(u32));
    __uint(value_size, sizeof(struct ring));
    __uint(max_entries, 1);
} rings SEC(".maps");

/* An array cannot be polled, so a filling ring wakes the reader through this. */
struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 65536);
} doorbell SEC(".maps");

struct probe_shared shared;

/* Only an interrupt or a preemption on this CPU can make a reservation fail. */
enum {
    RESERVE_ATTEMPTS = 4
};

static __always_inline struct ring *this_ring(void)
{
    u32 cpu = bpf_get_smp_processor_id();

    return bpf_map_lookup_elem(&rings, &cpu);
}

static __always_inline bool layer_is_on(enum layer layer)
{
    return config.layers & LAYER_BIT(layer);
}

/* Functions that are not static are verified once per program, however often they are called. */
__noinline int ring_count_drop(u32 kind)
{
    struct ring *ring = this_ring();
    u64 now = bpf_ktime_get_ns();

    if (ring) {
        ONCE(ring->last_drop_ns) = now;
        __sync_fetch_and_add(&ring->dropped[kind & (RING_MAX_KINDS - 1)], 1);
        __sync_val_compare_and_swap(&ring->first_drop_ns, 0, now);
    }
    return 0;
}

/* Returns the first slot's index, or -1. */
__noinline int ring_reserve_slowly(u32 kind, u32 slots)
{
    struct ring *ring = this_ring();
    u32 bell = config.ring_slots / 4;

    for (int attempt = 0; ring && attempt < RESERVE_ATTEMPTS; attempt++) {
        u32 head = ONCE(ring->head);
        u32 used = head - ONCE(ring->tail);

        if (used + slots > config.ring_slots)
            break;
        if (__sync_val_compare_and_swap(&ring->head, head, head + slots) != head)
            continue;
        if (used <= bell && used + slots > bell)
            bpf_ringbuf_output(&doorbell, &used, sizeof(used), BPF_RB_FORCE_WAKEUP);
        return (int)(head & (config.ring_slots - 1));
    }
    ring_count_drop(kind);
    return -1;
}

/*
 * A stamped event with zeroed fields, or NULL with the drop counted. It must be committed.
 * The clock is read after the slot is taken: the reader's watermark depends on that order.
 */
static __always_inline struct event *event_begin_with_tail(struct ring *ring, enum event_kind kind,
                                                           u32 thread, u32 tail_slots)
{
    u32 slots = tail_slots + 1;
    u32 index = ONCE(ring->head);

    if (index + slots - ONCE(ring->tail) > config.ring_slots / 4 ||
        __sync_val_compare_and_swap(&ring->head, index, index + slots) != index) {
        index = (u32)ring_reserve_slowly(kind, slots);
        if ((int)index < 0)
            return NULL;
    }

    struct event *event = &ring->slots[index & (config.ring_slots - 1)];

    event->time_ns = bpf_ktime_get_ns();
    event->thread = thread;
    for (u32 word = 0; word < sizeof(event->words) / sizeof(u64); word++)
        event->words[word] = 0;
    return event;
}

/* The exchange orders the record's stores before the mark, which the reader loads with acquire. */
static __always_inline void event_commit_with_tail(struct event *event, enum event_kind kind,
                                                   u32 tail_slots)
{
    __sync_lock_test_and_set((u32 *)((char *)event + RING_MARK_OFFSET),
                             kind | tail_slots << 8 | (u32)RING_COMMITTED << 16);
}

static __always_inline struct event *event_begin(struct ring *ring, enum event_kind kind,
                                                 u32 thread)
{
    return event_begin_with_tail(ring, kind, thread, 0);
}

static __always_inline void event_commit(struct event *event, enum event_kind kind)
{
    event_commit_with_tail(event, kind, 0);
}

static __always_inline u32 tail_slots_for(u32 bytes)
{
    return (bytes + sizeof(struct event) - 1) / sizeof(struct event);
}

static __always_inline bool device_is_used(u32 number, enum device_use use)
{
    if (!config.devices_chosen)
        return true;
#pragma unroll
    for (u32 probe = 0; probe < DEVICE_PROBES; probe++) {
        const struct device_slot *slot = &shared.devices[device_slot_of(number, probe)];

        if (slot->number == number)
            return slot->uses & use;
    }
    return false;
}

/* NULL if the device is not traced. A queue without a disk has no number, and is not. */
static __always_inline struct ring *ring_for(u32 device)
{
    return device && device_is_used(device, USE_EVIDENCE) ? this_ring() : NULL;
}
