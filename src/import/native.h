/* Hands a stream to the reader of iotrail's own files, which wants a descriptor. */
#pragma once

#include "import/import.h"
#include "import/input/stream.h"

/* Takes `stream`, also when it fails. */
int native_open(struct stream *stream, const struct native_format *native, struct source **source,
                struct error *error);
