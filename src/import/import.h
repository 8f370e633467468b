/* Opens a trace of any format that iotrail reads, recognised by its content. */
#pragma once

#include "event/source.h"

/* The reader of iotrail's own files, which is handed in because this folder does not know it. */
struct native_format {
    bool (*is_recognised)(const void *start, size_t size);
    int (*open)(int fd, const void *start, size_t start_size, struct source **source,
                struct error *error);
};

/*
 * A path is a file, plain or compressed, or "-" for standard input. blktrace's per-CPU files are
 * read as a set, given any one of them, their common prefix or their folder; only they may come
 * as several paths.
 */
int import_open(const char *const *paths, size_t path_count, const struct native_format *native,
                struct source **source, struct error *error);
