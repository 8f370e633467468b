/* Reads blktrace's binary files, merged by time. */
#pragma once

#include "import/input/stream.h"
#include "import/join/window.h"

/* Each of `streams` must be in time order. Takes them, also when it fails, but not their array. */
int blktrace_open(struct stream *const *streams, size_t count, struct import_reader **reader,
                  struct error *error);
