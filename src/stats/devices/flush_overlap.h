/* Whether a device's slow reads and writes coincide with its cache flushes. */
#pragma once

#include "base/histogram.h"
#include "select/scope.h"
#include "stats/by_index.h"

/* A stretch with a flush under way, and the length of all those before it. */
struct flush_period {
    uint64_t from_ns;
    uint64_t to_ns; /* NO_TIME while it lasts */
    uint64_t earlier_ns;
};

struct device_overlap {
    const struct device *device;
    uint64_t flushes;

    /* Latencies of reads and writes */
    struct histogram all;
    struct histogram overlapping;
    struct histogram within; /* those with a flush under way for half their time or more */

    /* The collector's own */
    VEC(uint64_t) open; /* ids */
    DEQUE(struct flush_period) periods;
};

struct flush_overlap {
    struct scope scope;
    struct by_index devices; /* of struct device_overlap; in order of name once finished */
};

/* Covers every process. */
void flush_overlap_observe(struct flush_overlap *overlap, struct scope scope);
void flush_overlap_finish(struct flush_overlap *overlap);
void flush_overlap_free(struct flush_overlap *overlap);

struct overlap_counts {
    uint64_t slow_from_ns;
    uint64_t slow;
    uint64_t slow_overlapping;
    bool coincide; /* the slow ones overlap a flush clearly more often, and not by chance */
};

/* Slow are the slowest 1%, or ten if that is more, as far as they took four times the median. */
struct overlap_counts device_overlap_count(const struct device_overlap *device);
