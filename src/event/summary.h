/* Running totals of completed I/O, which need no events. The header must compile for BPF too. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Bucket N holds what is above bucket N - 1 and at most FIRST << N. The last has no limit. */
enum {
    FIRST_DURATION_US = 8,
    DURATION_BUCKETS = 24,
    FIRST_SIZE_BYTES = 512,
    SIZE_BUCKETS = 15,
};

struct durations {
    uint64_t sum_ns;
    uint64_t buckets[DURATION_BUCKETS];
};

/* Nothing but counters, so that two are added word by word. Each request has a size, if only 0. */
struct totals {
    uint64_t bytes;
    uint64_t errors;
    uint64_t untimed;
    uint64_t sizes[SIZE_BUCKETS];
    struct durations request;
    struct durations device;
};

enum summary_loss {
    SUMMARY_NO_SERIES,
    SUMMARY_NO_ROOM,
    SUMMARY_SKIPPED,
    SUMMARY_UNMATCHED,
    SUMMARY_LOSS_COUNT
};

struct series {
    char device[40];
    uint8_t op;   /* enum block_op */
    char *cgroup; /* or NULL for the rest */
    struct totals totals;
};

struct summary_device {
    const char *name;
    const char *alias; /* may be empty */
    uint32_t number;
    bool bio_based;
    uint64_t in_flight;
};

struct summary_cgroup {
    char *path;
    char *name; /* its pod, container or unit, or NULL */
};

struct summary_snapshot {
    bool by_cgroup;
    bool device_time;
    const struct series *const *series; /* in order of device, operation and cgroup */
    size_t series_count;
    size_t max_series;
    const struct summary_device *devices;
    size_t device_count;
    const struct summary_cgroup *cgroups; /* those of the series, each once */
    size_t cgroup_count;
    uint64_t losses[SUMMARY_LOSS_COUNT];
};
