/* Files. The id is the identity; a path is only what the file was called at some time. */
#pragma once

#include "model/state.h"

/* The `_for` functions make what is not known yet, and return NULL for zero. */
struct file *file_for(struct model *model, uint64_t id);
void on_file(struct model *model, const struct file_event *event);
void files_find_loop(struct model *model, struct device *loop);
void files_free(struct model *model);
