/* Turns chunks back into events, by the rules that their file states. */
#pragma once

#include "store/description.h"

struct decoder;

/* NULL without memory. */
struct decoder *decoder_new(const struct description *description);
void decoder_free(struct decoder *decoder);

/* Borrows the unpacked payload, which the events' texts point into. */
void decoder_start(struct decoder *decoder, const struct frame_header *header,
                   struct cursor payload);

/*
 * The chunk's next events, borrowed until the next call; none at its end. Kinds that this release
 * lacks are left out.
 */
struct event_batch decoder_next(struct decoder *decoder);

/* At the chunk's end: the events that were not given because it breaks the format. */
uint32_t decoder_abandoned(const struct decoder *decoder);
