/* Files without a name in $TMPDIR, which vanish when they are closed. */
#pragma once

#include <stdio.h>

#include "base/error.h"

/* A descriptor, or a negative errno. */
int temporary_file(struct error *error);

/* Open for writing and reading. */
int temporary_stream(FILE **stream, struct error *error);
