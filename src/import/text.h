/* Reads a trace in any of the text formats. They may be mixed with prose, and with one another. */
#pragma once

#include "import/input/stream.h"
#include "import/join/window.h"

/* Takes `stream`, also when it fails. `format` is NULL to name the format after its lines. */
int text_open(struct stream *stream, const char *format, struct import_reader **reader,
              struct error *error);
