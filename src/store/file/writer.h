/* Writes events to a trace file. A thread of its own waits for the disk. */
#pragma once

#include "event/source.h"

struct trace_writer;

/* Borrows `fd`, which may be a pipe, until the writer is finished or freed. */
int trace_writer_open(int fd, const struct trace_info *info, struct trace_writer **writer,
                      struct error *error);

/* Blocks only when the output is several megabytes behind. A write's failure shows here later. */
int trace_writer_append(struct trace_writer *writer, const struct event_batch *batch,
                        struct error *error);

/* Call on SOURCE_IDLE: sends on what has waited half a second, so that a kill loses no more. */
int trace_writer_tick(struct trace_writer *writer, struct error *error);

/* Writes what is left and waits for it. Nothing may be appended afterwards. */
int trace_writer_finish(struct trace_writer *writer, struct error *error);

/* What has reached the file so far. */
uint64_t trace_writer_bytes(const struct trace_writer *writer);

void trace_writer_free(struct trace_writer *writer);
