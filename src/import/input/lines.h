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

struct line {
    struct scan text; /* without quoting, or blanks at either end */
    uint64_t number;
    size_t width;  /* with them */
    bool indented; /* blanks came before the text */
    bool padded;   /* or after it */
};

/* Returns 1 with a line, which is borrowed until the next call, or 0 at the end. */
int lines_next(struct lines *lines, struct line *line, struct error *error);

/* Does not close the stream. */
void lines_free(struct lines *lines);
