/* Reads a trace in any of the text formats. They may be mixed with prose, and with one another. */
#pragma once

#include "import/input/stream.h"
#include "import/join/window.h"

/* Takes `stream`, also when it fails. `format` is NULL to name the format after its lines. */
struct import_reader *text_open(struct stream *stream, const char *format);

#define IMPORTED_FORMATS                                                                          \
    "iotrail reads its own files, blktrace's, trace.dat, and the text of blkparse (without -f), " \
    "ftrace, `trace-cmd report`, `perf script` and `perf trace`"
