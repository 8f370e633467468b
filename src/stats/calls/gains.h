/*
 * How much lower an application's p99 could be without a culprit. Each call is counted again less
 * its time behind that culprit, and less its other queueing if that time was a fair part of it.
 */
#pragma once

#include "stats/calls/profile.h"

struct gain {
    const struct process *victim; /* the first of its application */
    uint8_t call_type;
    struct culprit culprit; /* likewise; a stranger, a kernel job or a cgroup's limit */
    uint64_t calls;         /* all the application's of this type */
    uint64_t behind_ns;     /* the time that is taken off them */
    uint64_t mean_ns;
    uint64_t p99_ns;
    uint64_t p99_gain_ns;
};

typedef VEC(struct gain) gain_list;

struct gains {
    struct map by_hash;
    VEC(struct victim_calls *) victims;
    size_t burden_count;
    uint64_t left_out_calls; /* when there were too many applications or culprits */
};

/* Free it before the model. */
void gains_observe(struct gains *gains, struct profile *profile);
void gains_free(struct gains *gains);

/* The most time behind a culprit first. Free the result. */
gain_list gains_estimate(const struct gains *gains);
