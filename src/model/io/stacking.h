/* Ties a bio to the one above it: by identity where the kernel tells it, else by its place. */
#pragma once

#include "model/state.h"

void on_link(struct model *model, const struct event *event);
void on_remap(struct model *model, const struct event *event);
struct early_links *early_links_take(const struct model *model, struct map *by_token,
                                     uint64_t token);
void early_links_free(struct early_links *early);
void early_links_free_all(struct model *model);
void bio_attach(struct bio *bio, struct bio *parent);
bool bio_find_parent(struct model *model, struct bio *bio, const struct early_links *early);
bool bio_find_loop_parent(struct model *model, struct bio *bio, struct file *file, uint64_t offset);
struct bio *loop_bio_at(const struct model *model, const struct file *file, uint64_t offset);
