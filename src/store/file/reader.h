/* Reads a trace file as a source of events. */
#pragma once

#include "event/source.h"

enum {
    TRACE_SNIFF_BYTES = 64
};

/* Whether a file that starts so is a trace. Give TRACE_SNIFF_BYTES or more, or the whole file. */
bool trace_is_recognised(const void *start, size_t size);

/*
 * Borrows `fd`, which may be a pipe, until the source is closed. `start` holds the bytes that were
 * already read from it, if any, and is copied.
 */
int trace_reader_open(int fd, const void *start, size_t start_size, struct source **source,
                      struct error *error);
