/* The selected calls: totals by type, and the slowest with their causes. */
#pragma once

#include "base/histogram.h"
#include "base/units.h"
#include "explain/explain.h"
#include "select/scope.h"
#include "stats/ranking.h"

/* Explaining a call is dear, so only these many are, and only those that took this long. */
#define SLOW_CALL_NS NS_PER_MS
enum {
    MAX_SLOW_CALLS = 1000,
    MAX_EXAMPLE_CALLS = 5,
};

struct call_type_stats {
    uint64_t count;
    uint64_t failed;
    uint64_t bytes;
    struct histogram latency; /* of those that ended */
};

/* What is left of a slow call once its evidence has gone. */
struct call_summary {
    uint64_t id;
    uint64_t total_ns;
    uint8_t type;
    bool pending;
    const struct process *process;
    enum stage cause;
    struct culprit culprit;
    const char *advice;
    char path[160]; /* its end, if it is longer */
    char verdict[sizeof(((struct explanation *)0)->verdict)];
};

/* Calls that failed because of the storage, rather than of what they asked. */
struct failed_calls {
    uint64_t count;
    int64_t first_result;
    const struct process *first_process;
    uint8_t first_type;
    uint64_t ids[MAX_EXAMPLE_CALLS];
};

struct call_stats {
    struct scope scope;
    uint64_t count;
    uint64_t slow_count;
    struct call_type_stats types[CALL_TYPE_COUNT];
    struct ranking slowest; /* of struct call_summary */
    struct failed_calls failed;
};

/* False without memory; free it either way. */
bool call_stats_observe(struct call_stats *stats, struct scope scope);
void call_stats_finish(struct call_stats *stats);
void call_stats_free(struct call_stats *stats);
