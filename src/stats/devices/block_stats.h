/* What each disk did: totals, btt's intervals, depth, seeks, plugs and a series over time. */
#pragma once

#include "base/histogram.h"
#include "select/scope.h"
#include "stats/by_index.h"
#include "stats/devices/seeks.h"
#include "stats/tally.h"

enum interval {
    INTERVAL_Q2G,
    INTERVAL_G2I,
    INTERVAL_I2D,
    INTERVAL_I2C,
    INTERVAL_D2C,
    INTERVAL_Q2C,
    INTERVAL_COUNT
};

enum {
    MAX_SERIES_LENGTH = 100000
};

struct op_stats {
    struct amount queued;    /* bios */
    struct amount completed; /* I/Os */
    uint64_t merges;
    uint64_t requeues;
    uint64_t turned_away; /* bios, which are left out of `queued` */
    uint64_t errors;
    uint64_t timed;      /* completed I/Os whose start was seen */
    uint64_t latency_ns; /* their sum */
};

/* The I/Os that completed within one step of the series. */
struct series_step {
    struct amount reads;
    struct amount writes;
    uint64_t flushes;
    uint64_t discards;
    uint64_t timed;
    uint64_t latency_ns;
    uint64_t max_latency_ns;
};

/* The oldest or first of some I/Os that went wrong. */
struct mishap {
    uint64_t count;
    uint64_t call_id; /* or zero */
    uint64_t sector;
    uint64_t age_ns;
    int32_t error;
    uint8_t op;
    bool issued;
    const struct reason *throttle; /* that holds it back, and in which cgroup; or NULL */
    const struct cgroup *cgroup;
};

struct device_stats {
    const struct device *device;
    struct op_stats ops[OP_COUNT];
    uint64_t empty_flushes; /* completed bios that only asked for a flush */
    uint64_t cache_flushes; /* completed I/Os that were a flush, or began with one */

    /* A sample per I/O. An operation's is NULL without any; that of all is made at the finish. */
    struct histogram *op_latencies[OP_COUNT];
    struct histogram latency;

    /* As btt has them: a sample per bio, without flushes and passthrough commands. */
    struct histogram intervals[INTERVAL_COUNT];
    struct histogram sizes; /* of completed reads and writes */
    struct histogram seeks; /* in sectors, from the end of one read or write to the next */
    uint64_t plugs;
    uint64_t unplugs;
    uint64_t unplugs_on_sleep;
    uint64_t unplugged_requests;
    uint64_t in_flight_ns; /* within the window, summed over the I/Os, whenever they began */
    uint64_t busy_ns;      /* with a request on the device */
    uint64_t occupied_ns;  /* the same, times their number */
    uint64_t max_depth;
    struct mishap failed;
    struct mishap pending;
    VEC(struct series_step) series;

    /* The collector's own */
    uint64_t depth;
    uint64_t depth_since_ns;
    struct head_position position;
};

struct block_stats {
    struct scope scope;
    uint64_t step_ns;                 /* of the series; zero for none */
    bool series_cut;                  /* at MAX_SERIES_LENGTH */
    uint64_t kinds[EVENT_KIND_COUNT]; /* block events */
    struct by_index devices;          /* of struct device_stats; in order of name once finished */

    /* The collector's own */
    uint64_t from_ns;
    uint64_t to_ns;
};

/* Covers every process. */
void block_stats_observe(struct block_stats *stats, struct scope scope, uint64_t step_ns);
void block_stats_finish(struct block_stats *stats);
void block_stats_free(struct block_stats *stats);

/* For periods in turn: the first brings the depths up to one's end, the second begins the next. */
void block_stats_settle_depths(struct block_stats *stats, uint64_t now_ns);
void block_stats_restart(struct block_stats *stats);

/* The sum over every operation. */
struct op_stats device_stats_total(const struct device_stats *device);

/* Q2C, or the nearest to it that the trace's events allow. */
static inline enum interval device_stats_widest_interval(const struct device_stats *device)
{
    if (device->intervals[INTERVAL_Q2C].count)
        return INTERVAL_Q2C;
    return device->intervals[INTERVAL_I2C].count ? INTERVAL_I2C : INTERVAL_D2C;
}

/* The trace's count beside the change in /sys/block/DEVICE/stat. */
struct kernel_comparison {
    struct amount traced;
    struct amount kernel;
};

/* For a read, write, flush or discard. False where the two do not cover the same I/O. */
bool block_stats_compare(const struct block_stats *stats, const struct device_stats *device,
                         enum block_op op, struct kernel_comparison *comparison);
