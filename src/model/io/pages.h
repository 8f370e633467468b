/* Who dirtied each page of each file, and which buffered writes are waiting in it. */
#pragma once

#include "model/state.h"

void on_dirty(struct model *model, const struct dirty_event *event);
void pages_note_write(struct model *model, const struct call *call);
void pages_write_back(struct model *model, struct bio *bio, struct file *file, uint64_t offset);
void pages_keep_dirtiers(const struct model *model);
void pages_free(struct model *model);
