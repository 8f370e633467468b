/* The probes read the machine's monotonic clock, which a time namespace shifts for a process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/units.h"

struct probe_clock {
    int64_t ahead_ns; /* of this process's clock */
};

struct probe_clock probe_clock_find(void);

/* Whether probes that follow each other read different times, so that time alone orders them. */
bool probe_clock_is_fine(void);

static inline uint64_t probe_clock_ns(struct probe_clock clock)
{
    return clock_ns(CLOCK_MONOTONIC) - (uint64_t)clock.ahead_ns;
}
