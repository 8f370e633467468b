/*
 * Which pages have been read into the cache before. The kernel flags a refault only if the page was
 * active, and with the multi-generational LRU hardly any that read() brings back.
 */
#pragma once

#include "model/activity.h"

struct model;

/* For a read into the page cache, once it has its owner. Sets `rereads`. */
void rereads_note(struct model *model, struct bio *bio);
