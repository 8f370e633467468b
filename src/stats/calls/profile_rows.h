/* A profile's cells, summed by some of its keys. The tail is the calls from p99 of their type up.
 */
#pragma once

#include "stats/calls/profile.h"

/* What is no key of the rows, or is not known, is zero. */
struct profile_row {
    const struct reason *reason;
    struct culprit culprit;
    uint32_t more_culprits; /* processes like it that were joined to the row */
    const struct device *device;
    const char *comm;
    const char *role; /* with a pid */
    uint32_t pid;
    uint32_t tid;
    const struct cgroup *cgroup;
    const char *path;
    struct blob dir;
    uint8_t call_type;
    bool others; /* some key is missing because there were too many values to tell apart */

    uint64_t calls;
    uint64_t total_ns;
    uint64_t tail_ns;
    uint64_t typical_ns; /* in the calls up to the median of their type */
    struct example_calls examples;
};

struct profile_rows {
    unsigned keys;
    uint64_t total_ns;
    uint64_t tail_ns;
    VEC(struct profile_row) rows; /* the most time first */
};

/* `keys` are the profile's, less any of a call. The rows borrow from the profile; free them. */
struct profile_rows profile_rows(const struct profile *profile, unsigned keys);

/* Makes one row of culprits with the same name, role and cgroup, such as a script's commands. */
void profile_rows_join_culprits(struct profile_rows *rows);
