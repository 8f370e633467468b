/* A bound of --from or --to, as it was typed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "cli/args/options.h"

enum moment_kind {
    MOMENT_NONE,
    MOMENT_OFFSET,
    MOMENT_TIME_OF_DAY,
    MOMENT_DATE,
    MOMENT_MARK,
};

struct moment {
    enum moment_kind kind;
    const char *text; /* borrowed; of a mark, the pattern for its name */
    uint64_t ns;      /* the offset, or the fraction of the clock's second */
    struct tm clock;
    bool has_zone;
};

option_parser option_moment;

/* How long after `started_ns`, on the wall clock, a time of day or a date comes. Zero if before. */
uint64_t moment_since(const struct moment *moment, uint64_t started_ns);
