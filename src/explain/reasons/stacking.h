/* What dm and md are doing while a bio is inside them, for the walk through its layers. */
#pragma once

#include "explain/reason_table.h"

/* Why the bio spent `gap` inside its device, with nothing beneath for it; or else `plain`. */
struct recognition recognise_gap(const struct model *model, const struct bio *bio, struct span gap,
                                 const struct reason *plain);

/* False for the dm targets that only pass bios on, where all else beneath is somebody else's. */
bool device_makes_own_io(const struct model *model, const struct device *device);

/* Whether the bio is on a device that `upper` is built on. */
bool is_on_lower(const struct device *upper, const struct bio *bio);

/* The same, or on one that holds a snapshot of `upper`. */
bool lies_beneath(const struct model *model, const struct device *upper, const struct bio *lower);

/* What the time of `lower` on its device is for `upper`; NULL if it simply carries the data. */
const struct reason *reason_of_extra_io(const struct model *model, const struct bio *upper,
                                        const struct bio *lower);

/* The dm cache above the bio that sent it to its slow device, or NULL. */
const struct device *cache_missed_by(const struct model *model, const struct bio *bio);
