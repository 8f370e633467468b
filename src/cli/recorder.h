/* Copies a live source into a trace file. It builds no model: its cost is the tracing's cost. */
#pragma once

#include "analysis/tally.h"
#include "cli/input.h"

struct recording {
    struct tally tally;
    uint64_t duration_ns;
    uint64_t bytes;
};

/* Reads a started `input` to its end. Notices and losses go to the log. */
int recorder_run(struct input *input, int fd, struct recording *recording);
