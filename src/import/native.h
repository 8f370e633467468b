/* Hands a stream to the reader of iotrail's own files, which wants a descriptor. */
#pragma once

#include "event/source.h"
#include "import/input/stream.h"

/* The reader of iotrail's own files, which is handed in because this folder does not know it. */
struct native_format {
    bool (*is_recognised)(const void *start, size_t size);
    int (*open)(int fd, const void *start, size_t start_size, struct source **source,
                struct error *error);
};

/* Takes `stream`, also when it fails. */
int native_open(struct stream *stream, const struct native_format *native, struct source **source,
                struct error *error);
