/* --pid, --comm, --cgroup and --container, which choose alike from a kernel and from a trace. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The arrays are borrowed. Repeats of one option add up; different ones must all hold. */
struct task_options {
    const int *pids;
    size_t pid_count;
    const char *const *comms;
    size_t comm_count;
    const char *const *cgroups;
    size_t cgroup_count;
    const char *const *containers; /* see cgroup_names_match() */
    size_t container_count;
};

static inline bool task_options_given(const struct task_options *options)
{
    return options->pid_count || options->comm_count || options->cgroup_count ||
           options->container_count;
}
