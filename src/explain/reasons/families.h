/* The families of reasons, and the rows that are recognised by identity rather than by a stack. */
#pragma once

#include "base/units.h"
#include "explain/cause.h"

/* Each ends with NULL. */
extern const struct reason *const cpu_reasons[],
    *const lock_reasons[], *const journal_reasons[],
                               *const memory_reasons[],
                                   *const peer_reasons[], *const throttle_reasons[],
                                                              *const stacking_reasons[],
                                                                  *const block_reasons[],
                                                                      *const server_reasons[],
                                                                          *const unknown_reasons[];

/* cpu.c. A shorter wait for a CPU by the thread that ends an I/O is left with the device. */
#define STARVED_NS (2 * NS_PER_MS)

extern const struct reason cpu_kernel, cpu_completion, cpu_async, runqueue_completion,
    runqueue_unreaped;
const struct reason *reason_of_runnable(const struct wait *wait);

/* locks.c */
extern const struct reason lock_kernel, lock_page;
const struct reason *reason_of_known_lock(const struct wait *wait); /* by a probe; or NULL */

/* memory.c: a sleep for a bio that the call did not ask for, but its memory did */
struct recognition recognise_paging(const struct model *model, const struct thread *thread,
                                    const struct wait *wait);

/* journal.c */
extern const struct reason journal_ext4_commit, journal_write;
bool thread_commits(const struct thread *thread); /* jbd2, or another filesystem's like it */

/* peers.c */
extern const struct reason sleep_io_worker;
const struct reason *reason_of_peer_wait(const struct wait *wait);

/* throttles.c */
extern const struct reason throttle_io_max;

/* io.max holds a bio before any tracepoint sees it, so one that is still held shows only by this.
 */
bool is_under_io_max(const struct model *model, const struct thread *thread,
                     const struct file *file);

/* servers.c */
extern const struct reason sleep_nfs;
/* For a wait for NFS: the time before its request was last sent, if that is known. */
struct recognition recognise_unsent(const struct model *model, const struct thread *thread,
                                    const struct wait *wait, struct span *unsent);
const struct reason *reason_of_remote_wait(const struct wait *wait);
const struct thread *serving_thread(const struct model *model, const struct cause *cause);

/* stacking.c */
extern const struct reason stacking_dm, stacking_md, stacking_driver;

/* block.c */
extern const struct reason queue_tag, queue_scheduler, device_io, device_timeout,
    device_medium_error, flush_cache;
const struct reason *reason_on_device(const struct bio *bio);

/* unknown.c */
extern const struct reason unknown_sleep, unknown_io, unknown_worker, unknown_gap, unknown_lost,
    unknown_dropped, unknown_not_recorded, unknown_no_wakeup, unknown_no_issue, unknown_end_unseen,
    unknown_open;
