/* Copies a live source into trace files. Only a trigger builds a model. */
#pragma once

#include "cli/record/numbered_files.h"
#include "cli/run/input.h"
#include "stats/tally.h"

struct flight_settings {
    uint64_t ring_bytes; /* zero to write every event */
    uint64_t trigger_ns; /* or zero */
    uint64_t after_ns;
    uint64_t cooldown_ns;
};

struct recorder_options {
    int fd;                       /* the only file, without `files`; tracing stops if it fills up */
    struct numbered_files *files; /* for snapshots, or to go on when a file is full */
    uint64_t max_bytes;           /* of a file; zero for any size */
    struct flight_settings flight;
};

struct recording {
    struct tally tally;
    uint64_t duration_ns;
    uint64_t bytes;
};

/* Reads a started `input` to its end. Notices, snapshots and losses go to the log. */
int recorder_run(struct input *input, const struct recorder_options *options,
                 struct recording *recording);
