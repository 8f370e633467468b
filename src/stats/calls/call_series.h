/* Each type of call over time: its latency in each step, and what that was spent on. */
#pragma once

#include "stats/calls/profile.h"

enum {
    STEP_CAUSES = 4
};

/* An application's processes are one culprit, shown as the first of them. */
struct step_cause {
    const struct reason *reason;
    struct culprit culprit;
    uint64_t total_ns;
};

/* The calls of one type that ended within one step. */
struct call_step {
    uint64_t step;
    uint8_t call_type;
    uint64_t calls;
    uint64_t total_ns;
    uint64_t p50_ns;
    uint64_t p99_ns;
    uint64_t max_ns;
    uint64_t slowest_id;
    struct step_cause causes[STEP_CAUSES]; /* the largest first; no reason past the last */
};

struct call_series {
    uint64_t step_ns;
    VEC(struct call_step) steps; /* in order of time; a step without calls has none */
    bool cut;                    /* at MAX_SERIES_LENGTH */

    /* The collector's own */
    struct scope scope;
    uint64_t step;
    struct open_step *open; /* one for each type */
};

/* Does nothing if `step_ns` is zero. Free it before the model. */
void call_series_observe(struct call_series *series, struct profile *profile, uint64_t step_ns);
void call_series_finish(struct call_series *series);
void call_series_free(struct call_series *series);
