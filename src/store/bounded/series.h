/* Where a recording that makes several files gets them from. */
#pragma once

#include <stdint.h>

#include "base/error.h"

enum {
    SERIES_MIN_BYTES = 1 << 20 /* the smallest ring, or limit on a file, that is of use */
};

/* One file is open at a time. */
struct trace_series {
    void *context;

    /* Returns a file descriptor, which stays the series' own, or a negative errno. */
    int (*create)(void *context, struct error *error);

    /* The file is complete. */
    int (*finish)(void *context, uint64_t bytes, uint64_t duration_ns, struct error *error);
};
