/* Records into files that never exceed a size. */
#pragma once

#include "cli/record/numbered_files.h"
#include "cli/record/recorder.h"

/* As recorder_run(), but stops the tracing when the file is full. */
int bounded_recorder_run(struct input *input, int fd, uint64_t max_bytes,
                         struct recording *recording);

/* Starts the next file whenever one is full. */
int rotating_recorder_run(struct input *input, struct numbered_files *files, uint64_t max_bytes,
                          struct recording *recording);
