/*
 * The flight recorder: keeps the recent past in memory, and writes it as a snapshot when told to.
 * All times are the recording's.
 */
#pragma once

#include "event/source.h"
#include "store/bounded/series.h"

struct flight_options {
    struct trace_series series;
    size_t ring_bytes;
    uint64_t after_ns;    /* a snapshot goes on for this long after its trigger */
    uint64_t cooldown_ns; /* from the end of one snapshot to the start of the next, at least */
};

struct flight;

struct flight *flight_new(const struct trace_info *info, const struct flight_options *options);
void flight_free(struct flight *flight);

int flight_append(struct flight *flight, const struct event_batch *batch, struct error *error);

/*
 * Asks for a snapshot. Unless it is `urgent`, one that is still taking events will do, and a
 * cooldown puts it off.
 */
void flight_trigger(struct flight *flight, uint64_t time_ns, const char *reason, bool urgent);

/* Starts, continues and ends snapshots, without waiting for the disk. No event is due before
 * `now_ns`. */
int flight_advance(struct flight *flight, uint64_t now_ns, struct error *error);

/* Why the latest snapshot was started. */
const char *flight_reason(const struct flight *flight);

/* Completes the snapshots that were asked for. */
int flight_finish(struct flight *flight, struct error *error);
