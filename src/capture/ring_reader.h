/*
 * Merges the CPUs' rings into one stream in time order. An empty ring proves nothing about a
 * probe that is still writing, so events are given out only below a watermark.
 */
#pragma once

#include <stddef.h>

#include "bpf/abi.h"

enum {
    RING_MAX_TAIL_BYTES = RING_MAX_TAIL_SLOTS * sizeof(struct event)
};

struct ring_reader;

/* `rings` is borrowed, and holds a struct ring every `stride` bytes. NULL without memory. */
struct ring_reader *ring_reader_new(void *rings, size_t stride, unsigned cpus, uint32_t slots);
void ring_reader_free(struct ring_reader *reader);

struct ring *ring_reader_ring(const struct ring_reader *reader, unsigned cpu);

/*
 * Takes in what the probes have committed. `now_ns` must have been read before the call. Returns
 * the watermark: no event that has yet to be taken in is earlier.
 */
uint64_t ring_reader_collect(struct ring_reader *reader, uint64_t now_ns);

/*
 * Copies out the next events that are earlier than `limit_ns`, at most the watermark, and returns
 * how many. Only the last may have tail slots, whose bytes are then in `tail`.
 */
size_t ring_reader_take(struct ring_reader *reader, uint64_t limit_ns, struct event *events,
                        size_t capacity, char tail[RING_MAX_TAIL_BYTES]);

/* Whether a ring is past the point at which its probes ring the doorbell. */
bool ring_reader_is_behind(const struct ring_reader *reader);

/* How many events came in below the watermark, and were moved up to it. */
uint64_t ring_reader_late(const struct ring_reader *reader);
