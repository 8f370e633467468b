/* What the user asked to see. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "event/task_options.h"

/* The arrays are borrowed for as long as the selection lives. */
struct selection_options {
    const char *const *devices; /* a path, name, dm alias, major:minor or mount point */
    size_t device_count;
    struct task_options tasks;
    uint64_t call_types;      /* CALL_BITs; zero for all */
    const char *const *paths; /* patterns; see path_matches() */
    size_t path_count;
    uint64_t from_ns;
    uint64_t to_ns; /* the first moment left out; zero for none */
};
