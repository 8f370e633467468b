/* The families of reasons, and the rows that are recognised by identity rather than by a stack. */
#pragma once

#include "base/units.h"
#include "explain/cause.h"

/* Each ends with NULL. */
extern const struct reason *const cpu_reasons[];
extern const struct reason *const lock_reasons[];
extern const struct reason *const journal_reasons[];
extern const struct reason *const memory_reasons[];
extern const struct reason *const peer_reasons[];
extern const struct reason *const throttle_reasons[];
extern const struct reason *const stacking_reasons[];
extern const struct reason *const queue_reasons[];
extern const struct reason *const block_reasons[];
extern const struct reason *const server_reasons[];
extern const struct reason *const unknown_reasons[];

/* cpu.c */
extern const struct reason cpu_kernel, cpu_completion, cpu_async, runqueue_completion,
    runqueue_unreaped;
const struct reason *reason_of_runnable(const struct wait *wait);

/* locks.c */
extern const struct reason lock_kernel, lock_page, lock_direct_io;
struct bio *awaited_direct_io(const struct model *model, const struct wait *wait); /* or NULL */
const struct reason *reason_of_known_lock(const struct wait *wait); /* by a probe; or NULL */

/* memory.c: a sleep for a bio that the call did not ask for, but its memory did */
struct recognition recognise_paging(const struct model *model, const struct thread *thread,
                                    const struct wait *wait);
const struct reason *reason_of_memory_work(const struct model *model, const struct thread *thread,
                                           enum memory_work work);

/* journal.c */
extern const struct reason journal_ext4_commit, journal_write;
bool thread_commits(const struct thread *thread); /* jbd2, or another filesystem's like it */

/* peers.c */
extern const struct reason sleep_io_worker, sleep_uring_turn;
const struct reason *reason_of_peer_wait(const struct wait *wait);

/* throttles.c */
extern const struct reason throttle_io_max;

/* io.max holds a bio before any tracepoint sees it, so one that is still held shows only by this.
 */
bool is_under_io_max(const struct model *model, const struct thread *thread,
                     const struct file *file);

/* servers.c */
extern const struct reason sleep_nfs;

/* A part of a wait for NFS that was not the server's. */
struct nfs_part {
    struct span span;
    struct recognition found;
};

enum {
    NFS_PARTS = 3
};

/* In order of time. They are empty where the request that it waited for is not known. */
void recognise_nfs_parts(const struct model *model, const struct thread *thread,
                         const struct wait *wait, struct nfs_part parts[NFS_PARTS]);
const struct reason *reason_of_remote_wait(const struct wait *wait);
const struct thread *serving_thread(const struct model *model, const struct cause *cause);

/* stacking.c */
extern const struct reason stacking_dm, stacking_md, stacking_driver;

/* queue.c */
extern const struct reason queue_tag, queue_scheduler;

/* block.c */
extern const struct reason device_io, device_timeout, device_medium_error, flush_cache;
const struct reason *reason_on_device(const struct bio *bio);

/* unknown.c */
extern const struct reason unknown_sleep, unknown_io, unknown_worker, unknown_gap, unknown_lost,
    unknown_dropped, unknown_not_recorded, unknown_no_wakeup, unknown_no_issue, unknown_end_unseen,
    unknown_open;
