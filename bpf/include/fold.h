/*
 * Adding an event as a step to a record that is still in this CPU's ring: see event/folded.h.
 *
 * A *hint* is the ring's head as it was before a record that may take steps. It only says where to
 * look. A step is added if that record has everything that the event would have had, so a wrong
 * hint costs a plain event, and never gives a wrong one.
 */
#pragma once

#include "bpf/include/ring.h"

static __always_inline uint64_t *call_hint(struct ring *ring, u32 thread)
{
    return &ring->hints.calls[thread & (THREAD_HINTS - 1)];
}

static __always_inline uint64_t *syscall_hint(struct ring *ring, u32 thread)
{
    return &ring->hints.syscalls[thread & (THREAD_HINTS - 1)];
}

static __always_inline u32 hint_index(u64 address)
{
    return (u32)address * 0x61c88647U >> (32 - OBJECT_HINT_BITS);
}

static __always_inline uint64_t *bio_hint(struct ring *ring, u64 bio)
{
    return &ring->hints.bios[hint_index(bio)];
}

static __always_inline uint64_t *command_hint(struct ring *ring, u64 request)
{
    return &ring->hints.commands[hint_index(request)];
}

/* Comes just before event_begin(), for a record that may take steps. */
static __always_inline void hint_at_next(const struct ring *ring, uint64_t *hint)
{
    ONCE(*hint) = ONCE(ring->head);
}

static __always_inline struct event *hinted_record(struct ring *ring, u64 hint)
{
    struct event *record = ring_slot(ring, (u32)hint);

    barrier_var(record); /* or the compiler works it out again for each field */
    return record;
}

/* False too while it is being written, and once the reader has taken it. */
static __always_inline bool record_is(const struct event *record, enum event_kind kind)
{
    return *(const u32 *)((const char *)record + RING_MARK_OFFSET) == ring_mark(kind, 0);
}

static __always_inline void fold_unlock(struct ring *ring)
{
    store_release(&ring->is_folding, 0);
}

/* True if the hinted record is as it was when it was looked at, and is ours until the unlock. */
static __always_inline bool fold_lock(struct ring *ring, u64 hint)
{
    if (__sync_lock_test_and_set(&ring->is_folding, 1))
        return false;
    if (!((ONCE(ring->head) ^ hint) / RING_FENCE))
        return true;
    fold_unlock(ring);
    return false;
}

/* The length of a step that follows others of `earlier_ns` in all. Zero if there can be none. */
static __always_inline u32 step_until(u64 now, const struct event *record, u64 earlier_ns)
{
    u64 age_ns = now - record->time_ns;

    return age_ns <= FOLD_SPAN_NS && age_ns > earlier_ns ? (u32)(age_ns - earlier_ns) : 0;
}

/*
 * Returns the length of a step that ends now, with the ring locked, or zero. It is for records
 * whose steps cannot overtake each other, as `earlier_ns` is worked out before the lock.
 */
static __always_inline u32 step_begin(struct ring *ring, u64 hint, const struct event *record,
                                      u64 earlier_ns)
{
    if (!fold_lock(ring, hint))
        return 0;

    u32 step_ns = step_until(bpf_ktime_get_ns(), record, earlier_ns);

    if (!step_ns)
        fold_unlock(ring);
    return step_ns;
}

static __always_inline void step_commit(struct ring *ring, struct event *record,
                                        enum event_kind folded_kind)
{
    record->kind = folded_kind;
    fold_unlock(ring);
}
