/* What to trace. */
#pragma once

#include <sys/types.h>

#include "base/units.h"
#include "event/facts.h"
#include "event/task_options.h"

#define MIN_RING_BYTES (64 * KIB)
#define MAX_RING_BYTES (256 * MIB)
#define DEFAULT_STACKS_OVER_NS NS_PER_MS

struct capture_options {
    uint32_t layers;         /* LAYER_BITs */
    uint32_t actions;        /* ACTION_BITs */
    size_t ring_bytes;       /* for each CPU, rounded up to a power of two; zero for the default */
    uint64_t stacks_over_ns; /* calls this slow get a user stack; zero for none */
    bool may_fold;           /* the events go to one file and nowhere else: see event/folded.h */

    /* For the probes of `watch`, which send facts in place of events; or NULL. */
    const struct fact_limits *limits;

    const char *const *devices; /* borrowed: a path, name, major:minor or mount point */
    size_t device_count;
    struct task_options tasks;
    pid_t command; /* a child that has not yet run its program, or zero */
};
