/* What the model keeps, beyond a call's own bios, for as long as an open call may need it. */
#pragma once

#include "model/bio_facts.h"
#include "model/evidence/ended_bios.h"
#include "model/evidence/load_log.h"

struct model;

/* Every bio. A sleep is tied to its bio as it ends, so only the latest of these matter. */
const struct ended_bios *model_recent_bios(const struct model *model);

/* Journal writes, flushes, and what dm and md do for themselves. Others' I/O cannot evict them. */
const struct ended_bios *model_housekeeping_bios(const struct model *model);

/* Writeback, by who had dirtied the pages. Dirtying a page counts as being active. */
const struct load_log *model_writeback(const struct model *model);

/* The latest sync or syncfs, or an earlier one that is still open. */
const struct global_sync *model_global_sync(const struct model *model);

/* The oldest that passes the test and was in flight at that moment, or NULL. */
struct bio *bio_in_flight_at(const struct model *model, const struct ended_bios *ended,
                             uint64_t time_ns, bio_test *test, const void *context);

/* The last that passes the test to end in the sleep, or the oldest in flight if that goes on. */
struct bio *bio_during_sleep(const struct model *model, const struct wait *wait, bio_test *test,
                             const void *context);

/* The index of the thread's first wait that ends after `time_ns`. */
size_t thread_first_wait_after(const struct thread *thread, uint64_t time_ns);

/* That wait itself, or NULL. */
const struct wait *thread_wait_after(const struct thread *thread, uint64_t time_ns);

/* Its time off the CPU within the span, in the waits that count: all, if `counts` is NULL. */
uint64_t thread_waited_ns(const struct thread *thread, struct span span,
                          bool (*counts)(const struct wait *wait));

/* For the model alone */
uint64_t evidence_horizon(const struct model *model);
void evidence_sync_begun(struct model *model, const struct call *call);
void evidence_sync_ended(struct model *model, const struct call *call);
void evidence_bio_begun(struct bio *bio);
void evidence_bio_ended(struct model *model, struct bio *bio);
void evidence_note_dirtier(struct model *model, const struct process *process);
void thread_drop_wait(struct model *model, struct thread *thread);
void evidence_trim(struct model *model);
void evidence_free(struct model *model);
