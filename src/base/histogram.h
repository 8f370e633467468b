/* A distribution in bounded memory, with percentiles within 1%. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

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
    uint64_t *rows[HISTOGRAM_ROWS]; /* a row per doubling, made on first use */
};

/* False without memory. */
bool histogram_add(struct histogram *histogram, uint64_t value);
uint64_t histogram_mean(const struct histogram *histogram);

/* The nearest-rank percentile, for `percent` in (0, 100]. Zero when empty. */
uint64_t histogram_percentile(const struct histogram *histogram, double percent);

/* How many values are below `limit`: exact for a power of two, else to the step below it. */
uint64_t histogram_count_below(const struct histogram *histogram, uint64_t limit);

void histogram_free(struct histogram *histogram);
