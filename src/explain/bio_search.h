/* Looking through the model's evidence for the bio that someone was waiting for. */
#pragma once

#include "explain/account.h"

typedef bool bio_test(const struct bio *bio, const void *context);

/* Of those that pass the test and ended within the span, the last to end; or NULL. */
struct bio *last_bio_ended(const struct model *model, struct span span, bio_test *test,
                           const void *context);

/* The oldest that passes the test and was in flight at that moment, or NULL. */
struct bio *bio_outstanding_at(const struct model *model, uint64_t time_ns, bio_test *test,
                               const void *context);

/* Calls `visit` for each bio that was in flight at some time within the span. */
void for_bios_during(const struct model *model, struct span span,
                     void (*visit)(struct bio *bio, void *context), void *context);

/* Whether the bio is on a device of the file's filesystem. True if that is not known. */
bool bio_is_under_file(const struct bio *bio, const struct file *file);

/* Whether it carries any of the file's bytes from `offset` on for `bytes`. */
bool bio_carries(const struct bio *bio, const struct file *file, uint64_t offset, uint64_t bytes);

bool bio_wants_flush(const struct bio *bio);
