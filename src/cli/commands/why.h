/* The body of `why`, which `demo` runs too. */
#pragma once

#include "cli/run/view.h"

struct why_settings {
    uint64_t top;
    uint64_t min_ns;
    const char *span;
    uint64_t call_id;
};

/* The context's settings are a `struct why_settings`. */
int show_why(struct view *view);
