/* What the user asked to see. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The arrays are borrowed for as long as the selection lives. */
struct selection_options {
    const char *const *devices; /* a path, name, dm alias, major:minor or mount point */
    size_t device_count;
    const int *pids;
    size_t pid_count;
    const char *const *comms;
    size_t comm_count;
    const char *const *cgroups;
    size_t cgroup_count;
    const char *const *containers; /* see cgroup_names_match() */
    size_t container_count;
    uint64_t call_types;      /* CALL_BITs; zero for all */
    const char *const *paths; /* patterns; see path_matches() */
    size_t path_count;
    uint64_t from_ns;
    uint64_t to_ns; /* the first moment left out; zero for none */
};
