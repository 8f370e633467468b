/* Where a bio was during a span: on which layer, and in the queue or on the device. */
#pragma once

#include "explain/breakdown.h"

/* The span lies between the bio's queue event and its end. `wait` is the sleep for it, or NULL. */
void walk_bio(struct breakdown *breakdown, struct bio *bio, struct span span, enum basis basis,
              const struct wait *wait);

/*
 * The journal writes beneath `file`, which may be NULL, for a journal with no thread of its own.
 * Returns the thread that submitted the last of them, or NULL.
 */
const struct thread *walk_journal_writes(struct breakdown *breakdown, const struct file *file,
                                         struct span span);
