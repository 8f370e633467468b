/* A new bio, queued or split off, and how it gets its parent, its call and its owners. */
#pragma once

#include "model/state.h"

void on_queue(struct model *model, const struct block_event *event);
void on_bio_step(struct model *model, const struct event *event);
void on_split(struct model *model, const struct block_event *event);
