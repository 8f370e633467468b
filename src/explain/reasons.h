/* The finer reasons within each stage, and which one a sleeper's stack shows. */
#pragma once

#include "explain/stage.h"

/* id, stage, and a few words that follow "waiting for" or stand alone */
// clang-format off
#define REASONS(X) \
    X(UNKNOWN,       UNKNOWN,  "") \
    X(UNSEEN_IO,     UNKNOWN,  "I/O that is not in the trace") \
    X(NO_EVIDENCE,   UNKNOWN,  "events were lost or dropped") \
    X(END_UNSEEN,    UNKNOWN,  "the kernel did not report when it got a CPU") \
    X(RUNNING,       CPU,      "") \
    X(RUNNABLE,      RUNQUEUE, "") \
    X(UNREAPED,      RUNQUEUE, "done, but not yet picked up") \
    X(LOCK,          LOCK,     "a lock") \
    X(FILE_LOCK,     LOCK,     "the file's lock") \
    X(DIRECT_DRAIN,  LOCK,     "others' direct I/O to the file") \
    X(FROZEN,        LOCK,     "a frozen filesystem") \
    X(COMMIT,        JOURNAL,  "a journal commit") \
    X(JOURNAL_ROOM,  JOURNAL,  "room in the journal") \
    X(HANDLES,       JOURNAL,  "open journal handles") \
    X(LOG_WRITE,     JOURNAL,  "an XFS log write") \
    X(TRANSACTION,   JOURNAL,  "a btrfs commit") \
    X(DIRTY_LIMIT,   MEMORY,   "dirty-page throttling") \
    X(RECLAIM,       MEMORY,   "memory reclaim") \
    X(PEER,          PEER,     "another process") \
    X(PEER_PIPE,     PEER,     "a pipe") \
    X(PEER_UNIX,     PEER,     "a Unix socket") \
    X(PEER_SOCKET,   PEER,     "a socket") \
    X(PEER_FUTEX,    PEER,     "a futex") \
    X(PEER_MESSAGE,  PEER,     "a message queue") \
    X(PEER_SEMAPHORE, PEER,    "a semaphore") \
    X(CGROUP_LIMIT,  THROTTLE, "the cgroup's io.max") \
    X(IO_COST,       THROTTLE, "the cgroup's iocost or latency target") \
    X(WBT,           THROTTLE, "writeback throttling") \
    X(STACKED,       STACKING, "") \
    X(TAG,           QUEUE,    "a free request") \
    X(QUEUED,        QUEUE,    "its turn") \
    X(QUEUE_FROZEN,  QUEUE,    "a frozen queue") \
    X(ISSUED,        DEVICE,   "") \
    X(FLUSH,         FLUSH,    "a cache flush") \
    X(NFS,           SLEEP,    "the NFS server") \
    X(FUSE,          SLEEP,    "the FUSE server") \
    X(NETWORK_FS,    SLEEP,    "a network filesystem's server") \
    X(PIPE,          SLEEP,    "the other end of a pipe") \
    X(SOCKET,        SLEEP,    "the other end of a socket") \
    X(TIMER,         SLEEP,    "a timer") \
    X(IDLE,          SLEEP,    "a timer, or something that the trace does not show") \
    X(DELEGATED,     UNKNOWN,  "a kernel worker") /* whose own waits then stand for it */
// clang-format on

enum reason {
#define X(id, stage, words) REASON_##id,
    REASONS(X)
#undef X
    REASON_COUNT
};

enum stage reason_stage(enum reason reason);
const char *reason_words(enum reason reason);

/* From the stack and the hints alone. REASON_UNKNOWN leaves it to the I/O that was in flight. */
enum reason reason_of_sleep(const struct wait *wait);

bool thread_is_jbd2(const struct thread *thread);
