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

/*
 * Whether `other` is a file that import_open() would read, under whatever name. With `as_set`, it
 * stands for the blktrace files that it is the prefix or the folder of, too.
 */
bool import_reads(const char *const *paths, size_t path_count, const char *other, bool as_set);
