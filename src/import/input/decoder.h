/* The encodings that a stream undoes. */
#pragma once

#include "import/input/stream.h"

struct decoder {
    /*
     * Consumes some of what `from` has buffered, and returns the number of bytes put in `to`.
     * Sets `damage` on bad data.
     */
    size_t (*decode)(struct decoder *decoder, struct stream *from, char *to, size_t room);
    void (*free)(struct decoder *decoder);
    bool mid_frame; /* the data must not end here */
    const char *damage;
};

/* Leaves `decoder` NULL when what `stream` has buffered is not encoded. */
int decoder_for(const struct stream *stream, struct decoder **decoder, struct error *error);
