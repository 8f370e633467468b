/* The life of a bio, from its queue event or split to its end. */
#pragma once

#include "model/state.h"

struct bio *bio_begin(struct model *model, const struct block_event *event);
struct bio *bio_find(const struct model *model, const struct block_event *event);
void bio_end(struct model *model, struct bio *bio, enum completion completion, uint16_t cpu);

/* Ends a bio on a failed NVMe path. The bio above it stays in flight, to be sent down again. */
void bio_fail_over(struct model *model, struct bio *bio, uint16_t cpu);

void bio_report_as_io(struct model *model, struct bio *bio, enum completion completion);
void bio_give_up(struct model *model, uint64_t token);
void on_bio_complete(struct model *model, const struct event *event);
void bios_finish(struct model *model);
