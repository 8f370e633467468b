/* Turns chunks back into events, by the rules that their file states. */
#pragma once

#include "store/format/description.h"

enum {
    DECODER_BATCH_EVENTS = 256, /* stays in the first-level cache */

    /* Columns are checked after each batch, so a malformed one may be read this far too far. */
    DECODER_PADDING_BYTES = DECODER_BATCH_EVENTS * FORMAT_MAX_FIELDS,
};

struct decoder;

struct decoder *decoder_new(const struct description *description);
void decoder_free(struct decoder *decoder);

/* Borrows the unpacked payload, which the events' texts point into. Padding must follow it. */
void decoder_start(struct decoder *decoder, const struct frame_header *header,
                   struct cursor payload);

/*
 * The chunk's next events, borrowed until the next call; none at its end. Kinds that this release
 * lacks are left out.
 */
struct event_batch decoder_next(struct decoder *decoder);

/* Any that are left at the chunk's end could not be read, because it breaks the format. */
uint32_t decoder_events_left(const struct decoder *decoder);
