/*
 * Other tracers identify an I/O only by its sector. The linker turns what a reader gives into the
 * stream that iotrail's own probes would have given, by making up tokens.
 */
#pragma once

#include "import/join/window.h"

/* Takes `reader`, also when it fails. Errors start with `name`. */
int linker_open(struct import_reader *reader, const char *name, struct source **source,
                struct error *error);
