/* Ties a bio to the one above it: by identity where the kernel tells it, else by its place. */
#pragma once

#include "model/state.h"

void on_link(struct model *model, const struct event *event);
void on_remap(struct model *model, const struct event *event);
struct prelude *prelude_take(const struct model *model, struct map *preludes, uint64_t token);
void prelude_free(struct prelude *prelude);
void preludes_free(struct model *model);
void bio_attach(struct bio *bio, struct bio *parent);
bool bio_find_parent(struct model *model, struct bio *bio, const struct prelude *prelude);
bool bio_find_loop_parent(struct model *model, struct bio *bio, struct file *file, uint64_t offset);
struct bio *loop_bio_at(const struct model *model, const struct file *file, uint64_t offset);
