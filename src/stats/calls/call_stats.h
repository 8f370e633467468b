/* The selected calls: totals by type, and those that the storage failed. */
#pragma once

#include "stats/calls/profile.h"

struct call_type_stats {
    uint64_t count;
    uint64_t failed;
    uint64_t bytes;
    struct histogram latency; /* of those that ended */
};

/* Calls that failed because of the storage, rather than of what they asked. */
struct failed_calls {
    uint64_t count;
    int64_t first_result;
    const struct process *first_process;
    uint8_t first_type;
    struct example_calls examples; /* the first few */
};

struct call_stats {
    struct scope scope;
    uint64_t count;
    struct call_type_stats types[CALL_TYPE_COUNT];
    struct failed_calls failed;
};

void call_stats_observe(struct call_stats *stats, struct scope scope);
void call_stats_free(struct call_stats *stats);
