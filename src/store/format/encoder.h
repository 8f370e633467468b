/* Turns events into chunks. */
#pragma once

#include "event/source.h"
#include "store/format/frame.h"

enum {
    TEXT_MAX_BYTES = 64 << 10, /* a longer text is cut */
    CHUNK_DEFAULT_BYTES = 1 << 20,
};

struct encoder;

/* A chunk is full at about `chunk_bytes` before compression. */
struct encoder *encoder_new(size_t chunk_bytes);
void encoder_free(struct encoder *encoder);

/* Takes events off the front of the batch until the chunk is full. */
void encoder_add(struct encoder *encoder, struct event_batch *batch);

bool encoder_is_empty(const struct encoder *encoder);

/* Whether the chunk's first event was added so long ago that a kill should not lose it. */
bool encoder_is_overdue(const struct encoder *encoder);

/* Ends the chunk, which must not be empty, and starts the next. */
struct frame *encoder_take_chunk(struct encoder *encoder);
