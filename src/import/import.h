/* Opens a trace of any format that iotrail reads, recognised by its content. */
#pragma once

#include "import/native.h"

/*
 * A path is a file, plain or compressed, or "-" for standard input. blktrace's per-CPU files are
 * read as a set, given any one of them, their common prefix or their folder; only they may come
 * as several paths.
 */
int import_open(const char *const *paths, size_t path_count, const struct native_format *native,
                struct source **source, struct error *error);
