/*
 * Merges the CPUs' rings into one stream in time order. An empty ring proves nothing about a
 * probe that is still writing, so events are given out only below a fence (see abi.h).
 */
#pragma once

#include <stddef.h>

#include "bpf/include/abi.h"

enum {
    RING_MAX_TAIL_BYTES = RING_MAX_TAIL_SLOTS * sizeof(struct event)
};

struct ring_reader;

/* `rings` is borrowed, and holds a struct ring every `stride` bytes. */
struct ring_reader *ring_reader_new(void *rings, size_t stride, unsigned cpus, uint32_t slots);
void ring_reader_free(struct ring_reader *reader);

struct ring *ring_reader_ring(const struct ring_reader *reader, unsigned cpu);

/* Makes all that is earlier than `now_ns` ready to be taken. Read the clock before the call. */
void ring_reader_fence(struct ring_reader *reader, uint64_t now_ns);

/* No event that has yet to be taken is earlier than this. */
uint64_t ring_reader_watermark(const struct ring_reader *reader);

/*
 * Copies out the next events that are earlier than `limit_ns` and the fence, and returns how many.
 * A record that is still being written holds back all others until the next fence. Only the last
 * event may have tail slots, whose bytes are then in `tail`.
 */
size_t ring_reader_take(struct ring_reader *reader, uint64_t limit_ns, struct event *events,
                        size_t capacity, char tail[RING_MAX_TAIL_BYTES]);

/*
 * Waits, for a second at most, until the probes that were running have committed. If one has not,
 * as its thread is kept off the CPU, it returns how many slots may never be given out.
 */
uint64_t ring_reader_settle(const struct ring_reader *reader);

/* Whether the next record was still being written when it was last looked at. */
bool ring_reader_is_held_back(const struct ring_reader *reader);

/* Whether a ring is past the point at which its probes ring the doorbell. */
bool ring_reader_is_behind(const struct ring_reader *reader);

/* How many events had a time that was already past, and were moved up. */
uint64_t ring_reader_late(const struct ring_reader *reader);
