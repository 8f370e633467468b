/* The encodings that a stream undoes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Bytes that are still to be decoded. */
struct encoded_bytes {
    const char *next;
    const char *end;
};

struct stream_decoder {
    /*
     * Consumes some of `from`, and returns the number of bytes put in `to`.
     * Sets `damage` on bad data.
     */
    size_t (*decode)(struct stream_decoder *decoder, struct encoded_bytes *from, char *to,
                     size_t room);
    void (*free)(struct stream_decoder *decoder);
    bool mid_frame; /* the data must not end here */
    const char *damage;
};

/* NULL when bytes that start so are not encoded. */
struct stream_decoder *decoder_for(const char *start, size_t size);
