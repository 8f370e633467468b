/* Splits a stream into lines, and undoes what mail, terminals and editors do to a pasted trace. */
#pragma once

#include "base/units.h"
#include "import/input/scan.h"
#include "import/input/stream.h"

enum {
    MAX_LINE_BYTES = MIB
};

struct lines {
    struct stream *stream;
    uint64_t number;   /* of the latest line, from 1 */
    uint64_t bytes;    /* consumed so far */
    bool after_return; /* the latest ended with a carriage return */
    VEC(char) cleaned;
};

/* Returns 1 with a line, which is borrowed until the next call, or 0 at the end. */
int lines_next(struct lines *lines, struct scan *line, struct error *error);

/* Does not close the stream. */
void lines_free(struct lines *lines);
