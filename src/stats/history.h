/*
 * What happened when, in a bounded number of steps. The trace's length is not known ahead, so the
 * step doubles whenever the trace outgrows them. A thing counts in the step in which it began, so
 * a run of steps holds just what --from and --to would select.
 */
#pragma once

#include "stats/devices/seeks.h"
#include "stats/grid.h"
#include "stats/usage.h"

enum {
    HISTORY_STEPS = 1 << GRID_COLUMN_BITS,
    LATENCY_ROWS_PER_DOUBLING = 4,
};

enum history_measure {
    MEASURE_READS,
    MEASURE_WRITES,
    MEASURE_FLUSHES,
    MEASURE_OTHERS,
    MEASURE_READ_BYTES,
    MEASURE_WRITE_BYTES,
    MEASURE_FAILED,
    MEASURE_PENDING, /* at the end of the trace */
    MEASURE_SEEKS,
    MEASURE_CACHE_FLUSHES,
    MEASURE_COMMITS,
    MEASURE_JOURNAL_WRITES,
    MEASURE_LATENCY_NS,
    MEASURE_MIN_LATENCY_NS,
    MEASURE_MAX_LATENCY_NS,
    MEASURE_QUEUED_NS, /* these two are summed over all that is in flight, whenever it began */
    MEASURE_ISSUED_NS,
    MEASURE_COUNT
};

/* Of an I/O or a call. A sync is a flush. The first four measures count them. */
enum activity {
    ACTIVITY_READ,
    ACTIVITY_WRITE,
    ACTIVITY_FLUSH,
    ACTIVITY_OTHER,
    ACTIVITY_COUNT
};

extern const struct names measure_names, activity_names;

struct history_step;

/* A device's I/Os, or the calls. It takes room only for the steps in which something happened. */
struct track {
    /* Row r counts latencies from 2^(r / LATENCY_ROWS_PER_DOUBLING) ns on. */
    struct grid latencies[ACTIVITY_COUNT];

    /* Row r counts the reads or the writes that start from sector r << sector_shift on. */
    struct grid offsets[2];
    unsigned sector_shift;
    unsigned offset_step_shift; /* a column of `offsets` is this many doublings of the step */

    /* The collector's own */
    VEC(struct history_step) steps;
    uint64_t lowest_sector;
    uint64_t highest_sector;
    struct head_position position;
};

struct history {
    struct scope scope;
    struct by_index devices; /* of struct track */
    struct track calls;
    uint64_t lost[HISTORY_STEPS]; /* events, where each gap began */

    /* Bytes read, then written, with a row for each index. The smallest rows may be dropped. */
    struct grid process_bytes[2];
    struct grid file_bytes[2];

    /* The collector's own */
    unsigned doublings;
    uint64_t from_ns;
    uint64_t to_ns;
};

/* Observes the model and `usage`. */
struct history *history_new(struct usage *usage);

/* After model_finish(). */
void history_finish(struct history *history);
void history_free(struct history *history);

uint64_t history_step_ns(const struct history *history);

/* How many steps the selected window has. */
size_t history_length(const struct history *history);

/* NULL for a device that did nothing. */
struct track *history_track(const struct history *history, const struct device *disk);

/* Gives a value for each of the history's steps. */
void history_measure(const struct history *history, const struct track *track,
                     enum history_measure measure, uint64_t values[HISTORY_STEPS]);

/* Doubles the step. */
void history_coarsen(struct history *history);

/* Doubles the step of the track's offsets alone, which take by far the most room. */
void track_coarsen_offsets(struct track *track);
