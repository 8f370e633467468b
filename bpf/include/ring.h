/* Writing events into this CPU's ring. abi.h describes the layout. */
#pragma once

#include "bpf/include/preemption.h"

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

/* An attempt fails only if the probe is interrupted or preempted, or meets the reader's fence. */
enum {
    RESERVE_ATTEMPTS = 6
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

static __always_inline struct event *ring_slot(struct ring *ring, u32 position)
{
    return &ring->slots[position & config.ring_mask];
}

static __always_inline bool take_slots(struct ring *ring, u64 head, u32 slots)
{
    u64 found = __sync_val_compare_and_swap(&ring->head, head, head + slots);

    barrier_var(found); /* or the compiler compares twice */
    return found == head;
}

/* Returns the index of the first slot, which it has stamped, or -1. */
__noinline int ring_reserve_slowly(u32 kind, u32 slots)
{
    struct ring *ring = this_ring();
    u32 bell = config.ring_slots / 4;

    for (int attempt = 0; ring && attempt < RESERVE_ATTEMPTS; attempt++) {
        u64 head = ONCE(ring->head);
        u64 now = bpf_ktime_get_ns();
        u32 used = (u32)head - ONCE(ring->tail);

        if (used + slots > config.ring_slots) {
            if (ONCE(ring->head) == head)
                break;
        } else if (take_slots(ring, head, slots)) {
            ring_slot(ring, (u32)head)->time_ns = now;
            if (used <= bell && used + slots > bell)
                bpf_ringbuf_output(&doorbell, &used, sizeof(used), BPF_RB_FORCE_WAKEUP);
            return (int)(head & config.ring_mask);
        }
    }
    ring_count_drop(kind);
    return -1;
}

/* A stamped event with zeroed fields, or NULL with the drop counted. It must be committed. */
static __always_inline struct event *event_begin_with_tail(struct ring *ring, enum event_kind kind,
                                                           u32 thread, u32 tail_slots)
{
    u32 slots = tail_slots + 1;
    u64 head = ONCE(ring->head);
    u64 now = bpf_ktime_get_ns();
    struct event *event;

    if ((int32_t)(ONCE(ring->bell) - (u32)head) >= (int32_t)slots &&
        take_slots(ring, head, slots)) {
        event = ring_slot(ring, (u32)head);
        event->time_ns = now;
    } else {
        int index = ring_reserve_slowly(kind, slots);

        if (index < 0)
            return NULL;
        event = ring_slot(ring, (u32)index);
    }
    __builtin_assume(event);
    event->thread = thread;
    for (u32 word = 0; word < sizeof(event->words) / sizeof(u64); word++)
        event->words[word] = 0;
    return event;
}

/* Orders earlier stores before this one. x86 does so itself, which spares a locked instruction. */
static __always_inline void store_release(u32 *word, u32 value)
{
#if defined(__TARGET_ARCH_x86)
    barrier();
    ONCE(*word) = value;
#else
    __sync_lock_test_and_set(word, value);
#endif
}

/* The reader loads the mark with acquire. */
static __always_inline void event_commit_with_tail(struct event *event, enum event_kind kind,
                                                   u32 tail_slots)
{
    store_release((u32 *)((char *)event + RING_MARK_OFFSET), ring_mark(kind, tail_slots));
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

__noinline u32 uses_of_displaced_device(u32 number)
{
#pragma unroll
    for (u32 probe = 1; probe < DEVICE_PROBES; probe++) {
        const struct device_slot *slot = &shared.devices[device_slot_of(number, probe)];

        if (slot->number == number)
            return slot->uses;
    }
    return 0;
}

static __always_inline bool device_is_used(u32 number, enum device_use use)
{
    if (!config.devices_chosen)
        return true;

    const struct device_slot *slot = &shared.devices[device_slot_of(number, 0)];

    if (slot->number == number)
        return slot->uses & use;
    return slot->number && (uses_of_displaced_device(number) & use);
}

/* NULL if the device is not traced. A queue without a disk has no number, and is not. */
static __always_inline struct ring *ring_for(u32 device)
{
    return device && device_is_used(device, USE_EVIDENCE) ? this_ring() : NULL;
}
