/* Records into memory, and writes a snapshot at each trigger. */
#pragma once

#include "cli/record/numbered_files.h"
#include "cli/record/recorder.h"

struct flight_settings {
    uint64_t ring_bytes;
    uint64_t trigger_ns; /* or zero */
    uint64_t after_ns;
    uint64_t cooldown_ns;
};

/* Reads a started `input` to its end. Each snapshot is announced in the log. */
int flight_recorder_run(struct input *input, struct numbered_files *files,
                        const struct flight_settings *settings, struct recording *recording);
