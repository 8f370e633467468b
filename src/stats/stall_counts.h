/* A stall, and running totals of stalls under a bounded number of labels. */
#pragma once

#include "base/map.h"
#include "explain/explain.h"

/* A call that has waited too long. Its pointers last only while it is being reported. */
struct stall {
    struct call *call;
    const struct explanation *explanation; /* `main` is a wait, and never NULL */
    uint64_t start_ns;                     /* its first sleep */
    uint64_t total_ns;                     /* from then to the end of its last, or to now */
    uint64_t reported_ns;                  /* the total when it was last reported, or zero */
    uint64_t count;                        /* the stalls that it stands for, as the longest */
    bool is_pending;
};

struct stall_series {
    const struct reason *reason;
    const char *culprit_kind; /* "none" if there is none */
    char *cgroup;             /* the victim's; these two are "other" once there is no room */
    char *culprit;
    uint64_t count;
    uint64_t total_ns;
    uint64_t latest_ns;
};

/* Set the limit, and zero the rest. */
struct stall_counts {
    size_t max_series; /* beside those for "other" */
    VEC(struct stall_series *) series;
    struct map by_labels;
};

/* What else `watch` has to say of itself. */
struct watch_status {
    uint64_t pending;
    uint64_t oldest_pending_ns;
    uint64_t min_ns;
    uint64_t lost;
    uint64_t traces_saved;
};

void stall_counts_add(struct stall_counts *counts, const struct stall *stall);
void stall_counts_free(struct stall_counts *counts);
