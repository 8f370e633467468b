/* What differs between two traces, as data for any printer. It borrows from their digests. */
#pragma once

#include "stats/compare/digest.h"
#include "stats/compare/stand_in.h"

/* A mean that changes by less than this share is the same, however steady both runs are. */
#define LEAST_CHANGE 0.15

enum trend {
    TREND_SAME = 0,
    TREND_SLOWER = 1,
    TREND_FASTER = 2,
    TREND_MIXED = TREND_SLOWER | TREND_FASTER,
};

extern const struct names trend_names;

/* One kind of call or I/O. One of the two is NULL if only the other trace has it. */
struct pairing {
    const struct measure *measures[SIDE_COUNT];
    double weight; /* its larger share of a trace's time in calls, or in I/O */
    bool matters;  /* if not, it is neither judged nor shown in text */
    enum trend mean;
    enum trend tail;   /* p99; judged only if the mean is the same */
    bool inconclusive; /* the means are apart, but chance or drift could have done that */
};

/* A reason and culprit whose time per call changed. */
struct change {
    const struct pairing *pairing;
    const struct measure_part *part;
    uint64_t ns[SIDE_COUNT];
};

enum load_aspect {
    LOAD_RATE,
    LOAD_SIZE,
    LOAD_DEPTH,
    LOAD_SEQUENTIAL,
    LOAD_ASPECT_COUNT
};

extern const struct names load_aspect_names;

struct load_change {
    bool of_device;
    const char *subject; /* these two may be NULL */
    const char *what;
    enum load_aspect aspect;
    double values[SIDE_COUNT];
};

struct setting_change {
    uint8_t scope;
    const char *owner;
    const char *name;
    const char *values[SIDE_COUNT]; /* NULL where a cgroup has no such limit */
};

typedef VEC(struct pairing) pairing_list;

struct comparison {
    const struct digest *digests[SIDE_COUNT];
    struct stand_in device;
    pairing_list calls; /* the weightiest first */
    pairing_list ios;
    bool by_ios; /* no call is in both, so the verdict and the changes are the I/Os' */
    enum trend verdict;
    VEC(struct change) changes; /* the largest first */
    VEC(struct load_change) loads;
    VEC(struct setting_change) settings;
};

static inline bool pairing_is_whole(const struct pairing *pairing)
{
    return pairing->measures[BEFORE] && pairing->measures[AFTER];
}

/* The later of its measures, for its names. */
static inline const struct measure *pairing_latest(const struct pairing *pairing)
{
    return pairing->measures[pairing->measures[AFTER] ? AFTER : BEFORE];
}

static inline enum trend pairing_trend(const struct pairing *pairing)
{
    return pairing->mean | pairing->tail;
}

/* Those that the verdict rests on. */
static inline const pairing_list *comparison_judged(const struct comparison *comparison)
{
    return comparison->by_ios ? &comparison->ios : &comparison->calls;
}

/* Of whichever changed, the mean or p99; 0.2 for 20% slower. */
static inline double pairing_growth(const struct pairing *pairing)
{
    uint64_t ns[SIDE_COUNT];

    for (enum side side = BEFORE; side < SIDE_COUNT; side++)
        ns[side] = pairing->tail ? histogram_percentile(&pairing->measures[side]->latency, 99)
                                 : measure_mean_ns(pairing->measures[side]);
    return (double)ns[AFTER] / (double)MAX(ns[BEFORE], 1) - 1;
}
