/*
 * Reads trace-cmd's trace.dat. libtraceevent trusts its input, so it runs in a child process, and
 * hands the events to the text reader as lines of raw fields.
 */
#pragma once

#include "import/input/stream.h"

/* Takes `file`, also when it fails. */
int trace_dat_as_text(struct stream *file, struct stream **text, struct error *error);
