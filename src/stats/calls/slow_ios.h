/* Keeps the slowest I/Os, which is the most that a trace without calls can offer. */
#pragma once

#include "select/scope.h"
#include "stats/ranking.h"

struct slow_io {
    struct io io;       /* without its bios */
    struct owner owner; /* the first; without bytes if there is none */
};

struct slow_ios {
    struct scope scope;
    uint64_t min_ns;
    uint64_t seen;
    struct ranking ranking; /* of struct slow_io, by latency */
};

/* Free the ranking afterwards. */
void slow_ios_observe(struct slow_ios *ios, struct scope scope, size_t top, uint64_t min_ns);
