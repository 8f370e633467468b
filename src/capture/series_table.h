/*
 * Gives the kernel's rows their labels. A row knows numbers, which are reused, and it goes with its
 * device or cgroup. A series knows names, and never counts down.
 */
#pragma once

#include "base/map.h"
#include "base/units.h"
#include "base/vec.h"
#include "event/summary.h"

/* How long a series outlives its last row, so that every scraper sees its final counts. */
#define SERIES_LINGER_NS (300 * NS_PER_S)

/* Set the first; the rest starts zeroed. */
struct series_table {
    size_t max_cgroup_series;
    VEC(const struct series *) series; /* in order of device, operation and cgroup */
    size_t cgroup_series;
    struct map rows;
};

struct row_reading {
    uint64_t key;
    struct totals totals;
    const char *device; /* its names now, or NULL for what is gone or was never seen */
    const char *cgroup;
};

enum row_fate {
    ROW_KEPT,
    ROW_RETIRED, /* remove it from the kernel: it will be taken to start from zero */
};

enum row_fate series_table_take(struct series_table *table, const struct row_reading *reading,
                                uint64_t now_ns);

/* Drops the series that have lingered long enough. */
void series_table_expire(struct series_table *table, uint64_t now_ns);
void series_table_free(struct series_table *table);

void totals_add(struct totals *sum, const struct totals *more);
