/* Something in a trace that a person would act on. It points into the report that it is from. */
#pragma once

#include "stats/calls/profile.h"
#include "stats/devices/block_stats.h"
#include "stats/devices/flush_overlap.h"

enum finding_kind {
    FINDING_STUCK_CALLS,
    FINDING_MEDIUM_ERROR,
    FINDING_TIMEOUT,
    FINDING_STUCK_IO,
    FINDING_FAILED_IO,
    FINDING_FAILED_CALLS,
    FINDING_WAITS,
    FINDING_BUSY,
    FINDING_FLUSH_OUTLIERS,
    FINDING_LATENCY,
    FINDING_AMPLIFICATION,
    FINDING_LOST,
};

/* Victims come before those who held themselves up. */
enum blame {
    BLAME_OTHERS,
    BLAME_OWN_LOAD,
    BLAME_OWN_LIMIT,
};

/* An application's waits for one culprit. */
struct waits_finding {
    const struct profile_example *worst;
    enum blame blame;
    bool several_victims;
    bool several_culprits;
    uint64_t calls;
    uint64_t threads;
    uint64_t thread_ns; /* the wall time of the thread that lost the most */

    /* The mean time of the worst call's type, with the culprit and with none; or both zero */
    uint64_t hindered_ns;
    uint64_t unhindered_ns;
};

/* The culprit's application on a device, for as long as it used it. */
struct busy_finding {
    const struct device *device;
    uint64_t active_ns;
    struct load load;
    struct load device_load;
    bool has_cgroup_to_itself;
};

struct finding {
    enum finding_kind kind;
    struct culprit culprit;
    struct example_calls calls;
    bool failed_calls; /* the report's failed calls are told with it */
    union {
        struct waits_finding waits;
        struct busy_finding busy;
        const struct device_stats *device;
        const struct device_overlap *overlap;
    };
};

typedef VEC(struct finding) finding_list;
