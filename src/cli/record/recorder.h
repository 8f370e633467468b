/* Copies a live source into a trace file. It builds no model: its cost is the tracing's cost. */
#pragma once

#include "cli/run/input.h"
#include "stats/tally.h"

struct recording {
    struct tally tally;
    uint64_t duration_ns;
    uint64_t bytes;
};

/* Where the events go. `take` is given no batch when the source is idle. */
struct recorder_sink {
    void *context;
    int (*take)(void *context, const struct event_batch *batch, struct error *error);
    int (*finish)(void *context, struct error *error);
};

/* Reads a started `input` to its end. Notices and losses go to the log. */
int recorder_copy(struct input *input, const struct recorder_sink *sink,
                  struct recording *recording);

/* The same, into one file. */
int recorder_run(struct input *input, int fd, struct recording *recording);
