/* Files that hold a trace in a form that iotrail does not undo: it names the command that does. */
#pragma once

#include "import/input/stream.h"

/* Fails if what `stream` has buffered starts as such a file does. */
int wrapper_refuse(const struct stream *stream, struct error *error);

/* ".gz", ".xz" and the like. */
bool is_compressor_suffix(const char *suffix);

/* Whether a stream undoes that compression. */
bool is_readable_suffix(const char *suffix);
