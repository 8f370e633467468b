/*
 * `blktrace -o -` and `cat *.blktrace.*` give one stream in which each CPU's records come in long
 * runs. Such a stream is dealt out into a temporary file for each device and CPU.
 */
#pragma once

#include "import/input/stream.h"

/* Adds streams that are each in time order, which may be just `stream`. Takes it in any case. */
int blktrace_sort(struct stream *stream, struct stream_list *sorted, struct error *error);
