/* The tail of a type of call beside the typical one: how long each takes, and mostly for what. */
#pragma once

#include "stats/calls/profile.h"

/* With fewer calls than this, p99 is just the slowest. */
enum {
    CALLS_FOR_P99 = 100
};

/* The reason that holds the most of some calls' time, and who is behind most of that. */
struct leading_cause {
    const struct reason *reason; /* NULL if they took no time */
    double share;
    struct culprit culprit;
    double culprit_share; /* of the calls' time, as `share` is */
    bool several;         /* the culprit is the largest of an application's processes */
    uint64_t example_id;
};

struct contrast {
    uint8_t call_type;
    uint64_t calls;
    uint64_t total_ns;
    uint64_t wall_ns; /* the same, with a thread's overlapping calls counted once */
    uint64_t p50_ns;
    uint64_t p99_ns;
    struct leading_cause typical; /* in the calls up to the median */
    struct leading_cause tail;    /* in those from p99 up */
};

struct contrasts {
    struct contrast items[CALL_TYPE_COUNT]; /* the most wall time first */
    size_t count;
};

/* The profile must have KEYS_DEFAULT among its keys. The result does not borrow from it. */
void profile_contrasts(const struct profile *profile, struct contrasts *contrasts);
