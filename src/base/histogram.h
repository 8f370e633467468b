/* A distribution in bounded memory, with percentiles within 1%. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

enum {
    HISTOGRAM_STEP_BITS = 6, /* 64 steps per doubling: a step's middle is within 0.8% */
    HISTOGRAM_STEPS = 1 << HISTOGRAM_STEP_BITS,
    HISTOGRAM_ROWS = 64 - HISTOGRAM_STEP_BITS + 1,
};

struct histogram {
    uint64_t count;
    uint64_t min;
    uint64_t max;
    double sum;

    /*
     * Among many histograms a bucket is seldom in the cache, so values wait here in a row, and are
     * counted many at a time. Reading the histogram counts them too.
     */
    uint16_t *waiting;
    uint32_t waiting_count;
    uint32_t waiting_capacity;
    uint64_t *rows[HISTOGRAM_ROWS]; /* a row per doubling, made on first use */
};

/* Row 0 holds the values below HISTOGRAM_STEPS exactly. */
static inline unsigned histogram_bucket(uint64_t value)
{
    unsigned shift =
        (63 ^ (unsigned)__builtin_clzll(value | HISTOGRAM_STEPS)) - HISTOGRAM_STEP_BITS;

    return shift * HISTOGRAM_STEPS + (unsigned)(value >> shift);
}

/* The least value in the same step. A power of two, as most sizes are, is one. */
static inline uint64_t histogram_step_start(uint64_t value)
{
    unsigned shift = histogram_bucket(value | HISTOGRAM_STEPS) / HISTOGRAM_STEPS - 1;

    return value >> shift << shift;
}

/* The least value in the next step. */
static inline uint64_t histogram_step_end(uint64_t value)
{
    unsigned shift = histogram_bucket(value | HISTOGRAM_STEPS) / HISTOGRAM_STEPS - 1;

    return ((value >> shift) + 1) << shift;
}

/* For histogram_add() alone. */
void histogram_make_room(struct histogram *histogram);

static inline void histogram_add(struct histogram *histogram, uint64_t value)
{
    if (UNLIKELY(histogram->waiting_count == histogram->waiting_capacity))
        histogram_make_room(histogram);
    histogram->waiting[histogram->waiting_count++] = (uint16_t)histogram_bucket(value);
    histogram->min = histogram->count++ ? MIN(histogram->min, value) : value;
    histogram->max = MAX(histogram->max, value);
    histogram->sum += (double)value;
}

uint64_t histogram_bucket_count(const struct histogram *histogram, unsigned bucket);

/* Adds the values of `other`. */
void histogram_merge(struct histogram *histogram, const struct histogram *other);

uint64_t histogram_mean(const struct histogram *histogram);

/* The nearest-rank percentile, for `percent` in (0, 100]: exact at the last rank, zero if none. */
uint64_t histogram_percentile(const struct histogram *histogram, double percent);

/* How many values are below `limit`. A bound is exact if a power of two, else the step below it. */
uint64_t histogram_count_between(const struct histogram *histogram, uint64_t from, uint64_t limit);
uint64_t histogram_count_below(const struct histogram *histogram, uint64_t limit);

void histogram_free(struct histogram *histogram);
