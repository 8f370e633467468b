/* Where a bio was during a span: which layer, and in the queue or on the device. */
#pragma once

#include "explain/account.h"

/* Charges the span, which lies between the bio's queue event and its end. */
void charge_bio(struct account *account, struct bio *bio, struct span span);

/* When the bio got its request or joined one: before that it waited for a tag or a throttle. */
uint64_t bio_admitted_ns(const struct bio *bio);
