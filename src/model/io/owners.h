/* The runs of a bio's bytes, each with its owner. */
#pragma once

#include "model/state.h"

void owners_add(struct bio *bio, struct owner owner);
void owners_inherit(struct bio *bio, const struct bio *from, uint64_t skip, uint32_t bytes);
void owners_drop_front(struct bio *bio, uint32_t bytes);

/* Its pages no longer count against the dirty limit. */
void owners_note_written(struct bio *bio);
