/* How much the probes of `watch` may send, so that it keeps to its memory and its share of a CPU.
 */
#pragma once

#include <stdbool.h>

#include "event/facts.h"

/* Set the first two, and call pace_start(). */
struct pace {
    uint64_t wanted_min_ns;
    double cpu_share; /* of one CPU */

    uint64_t min_ns; /* higher than was wanted while it is over its share */
    struct fact_limits limits;

    /* The pace's own: when each of its two periods began */
    uint64_t counted_from_ns;
    uint64_t events;
    uint64_t cpu_from_ns;
    uint64_t cpu_used_ns;
};

/* A call's sleeps are sent from a fifth of a stall on, so most of the stall is seen. */
static inline uint64_t call_limit_for(uint64_t min_ns)
{
    return min_ns / 5;
}

void pace_start(struct pace *pace, uint64_t now_ns, uint64_t cpu_used_ns);

/* Call it several times a second, with the events since the last call. */
void pace_update(struct pace *pace, uint64_t now_ns, uint64_t events, uint64_t cpu_used_ns);
