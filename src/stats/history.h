/*
 * What happened when, in a bounded number of steps. The trace's length is not known ahead, so the
 * step doubles whenever the trace outgrows them. Things count in the step in which they ended.
 */
#pragma once

#include "stats/devices/seeks.h"
#include "stats/grid.h"
#include "stats/usage.h"

enum {
    HISTORY_STEPS = 1024,
    LATENCY_ROWS_PER_DOUBLING = 4,
};

enum measure {
    MEASURE_READS,
    MEASURE_WRITES,
    MEASURE_FLUSHES,
    MEASURE_OTHERS,
    MEASURE_READ_BYTES,
    MEASURE_WRITE_BYTES,
    MEASURE_ERRORS,
    MEASURE_SEEKS,
    MEASURE_PREFLUSHES, /* writes that ask a device without requests for a flush */
    MEASURE_COMMITS,
    MEASURE_JOURNAL_WRITES,
    MEASURE_QUEUED_NS, /* this and the next are summed over all that is in flight */
    MEASURE_ISSUED_NS,
    MEASURE_LATENCY_NS,
    MEASURE_MAX_LATENCY_NS,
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

/* A device's I/Os, or the calls. */
struct track {
    const struct device *device; /* NULL for the calls */
    uint64_t steps[HISTORY_STEPS][MEASURE_COUNT];

    /* Row r counts latencies from 2^(r / LATENCY_ROWS_PER_DOUBLING) ns on. */
    struct grid latencies[ACTIVITY_COUNT];

    /* Row r counts the reads or the writes that start from sector r << sector_shift on. */
    struct grid offsets[2];
    unsigned sector_shift;
    unsigned offset_step_shift; /* a column of `offsets` is this many doublings of the step */

    /* The collector's own */
    uint64_t lowest_sector;
    uint64_t highest_sector;
    struct head_position position;
};

struct history {
    struct scope scope;
    uint64_t step_ns;
    struct by_index devices; /* of struct track */
    struct track calls;
    uint64_t lost[HISTORY_STEPS]; /* events, where each gap began */

    /* Bytes read, then written, with a row for each index. The smallest rows may lack some. */
    struct grid process_bytes[2];
    struct grid file_bytes[2];

    /* The collector's own */
    uint64_t from_ns;
    uint64_t to_ns;
};

/* Observes the model and `usage`. NULL without memory. */
struct history *history_new(struct usage *usage);

/* After model_finish(). Tidies the grids. */
void history_finish(struct history *history);
void history_free(struct history *history);

/* How many steps the selected window has. */
size_t history_length(const struct history *history);

/* NULL for a device that did nothing. */
struct track *history_track(const struct history *history, const struct device *disk);

/* Doubles the step. */
void history_coarsen(struct history *history);

/* Doubles the step of the track's offsets alone, which take by far the most room. */
void track_coarsen_offsets(struct track *track);
