/* What the model keeps, beyond a call's own bios, for as long as an open call may need it. */
#pragma once

#include "model/observer.h"

/* Bios that have ended, in the order that they did. Valid until the model is fed again. */
struct bio_span {
    struct bio *const *bios;
    size_t count;
};

/* Those that ended from `from_ns` up to and including `to_ns`. */
struct bio_span model_bios_ended(const struct model *model, uint64_t from_ns, uint64_t to_ns);

/* Whether bios that ended at that time or later were dropped to bound memory. */
bool model_evidence_was_dropped(const struct model *model, uint64_t time_ns);

/* Whether events may be missing between the two times. */
bool model_has_gap(const struct model *model, uint64_t from_ns, uint64_t to_ns);

/* The index of the thread's first wait that ends after `time_ns`. */
size_t thread_first_wait_after(const struct thread *thread, uint64_t time_ns);

/* For the model alone */
uint64_t evidence_horizon(const struct model *model);
void evidence_keep(struct model *model, struct bio *bio);
void evidence_trim(struct model *model);
void evidence_note_gap(struct model *model, uint64_t duration_ns);
void evidence_free(struct model *model);
