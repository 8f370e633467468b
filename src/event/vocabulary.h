/*
 * The values that event fields take. Trace files store the numbers: add at the end of a list,
 * and never reuse one. The header must compile for BPF too.
 */
#pragma once

#include <stdint.h>

#define NO_SECTOR UINT64_MAX

/* Device numbers are the kernel's internal ones. */
#define DEVICE_NUMBER(major, minor) ((uint32_t)(major) << 20 | (uint32_t)(minor))
#define DEVICE_MAJOR(number) ((number) >> 20)
#define DEVICE_MINOR(number) ((number)&0xfffff)
#define DEVICE_MAJOR_MD 9

enum layer {
    LAYER_TRACE, /* names and losses: always on */
    LAYER_BLOCK,
    LAYER_CALLS,
    LAYER_FS,
    LAYER_SCSI,
    LAYER_NVME,
    LAYER_MD,
    LAYER_SCHED,
    LAYER_SYSCALLS,
    LAYER_IRQ,
    LAYER_IPC,
    LAYER_MM,
    LAYER_PROC,
    LAYER_COUNT
};

#define LAYER_BIT(layer) (1U << (layer))
#define LAYERS_STORAGE (LAYER_BIT(LAYER_SCHED) - 1)
#define LAYERS_ALL (LAYER_BIT(LAYER_COUNT) - 1)

/* A set of blktrace's action letters. "UT" goes with 'U'. */
#define ACTION_BIT(letter) (1U << ((letter) - 'A'))
#define ACTIONS_DEFAULT                                                                        \
    (ACTION_BIT('Q') | ACTION_BIT('G') | ACTION_BIT('M') | ACTION_BIT('F') | ACTION_BIT('I') | \
     ACTION_BIT('X') | ACTION_BIT('A') | ACTION_BIT('D') | ACTION_BIT('R') | ACTION_BIT('C'))
#define ACTIONS_ALL (ACTIONS_DEFAULT | ACTION_BIT('P') | ACTION_BIT('U'))

/* An empty bio that only asks for a flush is OP_FLUSH, although the kernel calls it a write. */
enum block_op {
    OP_OTHER,
    OP_READ,
    OP_WRITE,
    OP_FLUSH,
    OP_DISCARD,
    OP_PASSTHROUGH,
    OP_SECURE_ERASE,
    OP_WRITE_ZEROES,
    OP_WRITE_SAME,
    OP_ZONE_OPEN,
    OP_ZONE_CLOSE,
    OP_ZONE_FINISH,
    OP_ZONE_APPEND,
    OP_ZONE_RESET,
    OP_ZONE_RESET_ALL,
    OP_COUNT
};

/* Up to BLOCK_NOWAIT, these are the kernel's REQ_* bits 11 to 21. */
enum block_flag {
    BLOCK_SYNC = 1 << 0,
    BLOCK_META = 1 << 1,
    BLOCK_PRIO = 1 << 2,
    BLOCK_NOMERGE = 1 << 3,
    BLOCK_IDLE = 1 << 4,
    BLOCK_INTEGRITY = 1 << 5,
    BLOCK_FUA = 1 << 6,
    BLOCK_PREFLUSH = 1 << 7,
    BLOCK_READAHEAD = 1 << 8,
    BLOCK_BACKGROUND = 1 << 9,
    BLOCK_NOWAIT = 1 << 10,
    BLOCK_MORE = 1 << 11,        /* complete: the request will complete again */
    BLOCK_DIRECT = 1 << 12,      /* queue: the data bypasses the page cache */
    BLOCK_APPROXIMATE = 1 << 13, /* queue: `offset` is near the data, not exactly at it */
    BLOCK_EMPTY = 1 << 14,       /* OP_FLUSH: an empty write, not the command that serves it */
    BLOCK_DATA_OUT = 1 << 15,    /* OP_PASSTHROUGH: towards the device */
};

/* As the kernel numbers them. Without a class of its own, I/O is best-effort. */
enum io_priority {
    PRIORITY_UNSET,
    PRIORITY_REALTIME,
    PRIORITY_BEST_EFFORT,
    PRIORITY_IDLE,
};

enum io_content {
    CONTENT_UNKNOWN,
    CONTENT_DATA,
    CONTENT_JOURNAL,
    CONTENT_METADATA,
    CONTENT_READAHEAD,
    CONTENT_SWAP,
    CONTENT_COUNT
};

enum call_direction {
    CALL_MOVES_NOTHING,
    CALL_READS,
    CALL_WRITES,
    CALL_SYNCS,
};

// clang-format off
#define CALL_TYPES(X) \
    X(UNKNOWN, "unknown", MOVES_NOTHING) \
    X(READ, "read", READS) \
    X(PREAD, "pread", READS) \
    X(READV, "readv", READS) \
    X(PREADV, "preadv", READS) \
    X(WRITE, "write", WRITES) \
    X(PWRITE, "pwrite", WRITES) \
    X(WRITEV, "writev", WRITES) \
    X(PWRITEV, "pwritev", WRITES) \
    X(FSYNC, "fsync", SYNCS) \
    X(FDATASYNC, "fdatasync", SYNCS) \
    X(SYNC_FILE_RANGE, "sync_file_range", SYNCS) \
    X(SYNCFS, "syncfs", SYNCS) \
    X(SYNC, "sync", SYNCS) \
    X(MSYNC, "msync", SYNCS) \
    X(FALLOCATE, "fallocate", MOVES_NOTHING) \
    X(TRUNCATE, "truncate", MOVES_NOTHING) \
    X(FTRUNCATE, "ftruncate", MOVES_NOTHING) \
    X(OPEN, "open", MOVES_NOTHING) \
    X(CLOSE, "close", MOVES_NOTHING) \
    X(RENAME, "rename", MOVES_NOTHING) \
    X(UNLINK, "unlink", MOVES_NOTHING) \
    X(MKDIR, "mkdir", MOVES_NOTHING) \
    X(RMDIR, "rmdir", MOVES_NOTHING) \
    X(GETDENTS, "getdents", MOVES_NOTHING) \
    X(SENDFILE, "sendfile", MOVES_NOTHING) \
    X(SPLICE, "splice", MOVES_NOTHING) \
    X(COPY_FILE_RANGE, "copy_file_range", MOVES_NOTHING) \
    X(IOCTL, "ioctl", MOVES_NOTHING) \
    X(FAULT, "fault", READS) \
    X(RECV, "recv", MOVES_NOTHING) \
    X(SEND, "send", MOVES_NOTHING) \
    X(ACCEPT, "accept", MOVES_NOTHING) \
    X(CONNECT, "connect", MOVES_NOTHING) \
    X(POLL, "poll", MOVES_NOTHING) \
    X(SELECT, "select", MOVES_NOTHING) \
    X(EPOLL_WAIT, "epoll_wait", MOVES_NOTHING) \
    X(FUTEX, "futex", MOVES_NOTHING) \
    X(MSGSND, "msgsnd", MOVES_NOTHING) \
    X(MSGRCV, "msgrcv", MOVES_NOTHING) \
    X(SEMOP, "semop", MOVES_NOTHING) \
    X(SHMAT, "shmat", MOVES_NOTHING) \
    X(SHMDT, "shmdt", MOVES_NOTHING) \
    X(STAT, "stat", MOVES_NOTHING) \
    X(STATFS, "statfs", MOVES_NOTHING) \
    X(ACCESS, "access", MOVES_NOTHING) \
    X(READLINK, "readlink", MOVES_NOTHING) \
    X(LINK, "link", MOVES_NOTHING) \
    X(SYMLINK, "symlink", MOVES_NOTHING) \
    X(CHMOD, "chmod", MOVES_NOTHING) \
    X(CHOWN, "chown", MOVES_NOTHING) \
    X(UTIMES, "utimes", MOVES_NOTHING) \
    X(GETXATTR, "getxattr", MOVES_NOTHING) \
    X(SETXATTR, "setxattr", MOVES_NOTHING) \
    X(FLOCK, "flock", MOVES_NOTHING) \
    X(FCNTL, "fcntl", MOVES_NOTHING) \
    X(FADVISE, "fadvise", MOVES_NOTHING) \
    X(READAHEAD, "readahead", MOVES_NOTHING) \
    X(EXECVE, "execve", MOVES_NOTHING) \
    X(FITRIM, "fitrim", MOVES_NOTHING) \
    X(FIFREEZE, "fifreeze", MOVES_NOTHING) \
    X(FITHAW, "fithaw", MOVES_NOTHING) \
    X(BLKDISCARD, "blkdiscard", MOVES_NOTHING) \
    X(RECLAIM, "reclaim", MOVES_NOTHING)
// clang-format on

enum call_type {
#define X(id, name, direction) CALL_##id,
    CALL_TYPES(X)
#undef X
    CALL_TYPE_COUNT
};

enum call_api {
    API_SYSCALL,
    API_FAULT,
    API_IO_URING,
    API_AIO,
};

enum call_flag {
    CALL_HAS_OFFSET = 1 << 0,
    CALL_HAS_BYTES = 1 << 1,
    CALL_DIRECT = 1 << 2,
    CALL_DURABLE = 1 << 3,          /* O_SYNC, O_DSYNC or their per-call forms */
    CALL_BEGAN_BEFORE = 1 << 4,     /* found asleep when tracing began */
    CALL_ENDED_EARLIER = 1 << 5,    /* exit: the kernel has no event at the call's real end */
    CALL_NO_RESULT = 1 << 6,        /* exit */
    CALL_WAITS_UNSEEN = 1 << 7,     /* no scheduler event of its thread: a sleep would not show */
    CALL_SWITCHES_COUNTED = 1 << 8, /* exit: `unseen_switches` is the scheduler's own figure */
    CALL_ONLY_EVIDENCE = 1 << 9, /* an excerpt keeps it for others, without evidence of its own */
};

enum wait_flag {
    WAIT_IO = 1 << 0, /* in_iowait */
    WAIT_UNINTERRUPTIBLE = 1 << 1,
    WAIT_PREEMPTED = 1 << 2,
    WAIT_BY_INTERRUPT = 1 << 3,
    WAIT_UNFINISHED = 1 << 4,    /* a snapshot: the thread is still off the CPU */
    WAIT_END_UNSEEN = 1 << 5,    /* the thread had been running for a while by the event */
    WAIT_CPU_THROTTLED = 1 << 6, /* its cgroup was out of CPU time for most of the runnable part */
    WAIT_MEMSTALL = 1 << 7,      /* the kernel counts it as memory pressure */
};

/* What a tracepoint said just before the sleep. */
enum wait_hint {
    WAIT_HINT_NONE,
    WAIT_HINT_LOCK,
    WAIT_HINT_FREEZE, /* a per-CPU semaphore, as a frozen filesystem holds */
    WAIT_HINT_WRITEBACK,
    WAIT_HINT_FILE_LOCK, /* flock, fcntl or a lease; the holder is the process that took it */
    WAIT_HINT_RENAME,    /* a filesystem's lock for renames between directories */
};

/* Why a user stack was taken. */
enum stack_cause {
    STACK_OF_CALL,   /* the thread's call is slow */
    STACK_OF_IO,     /* it queues a bio or dirties a page; only now and then */
    STACK_OF_UNLOCK, /* it releases a lock that has held up another's call */
};

enum task_flag {
    TASK_KERNEL = 1 << 0,
    TASK_SELECTED = 1 << 1, /* its calls are recorded; a later event without it changes nothing */
    TASK_RECORDER = 1 << 2,
};

enum file_flag {
    FILE_DELETED = 1 << 0,
    FILE_PATH_CUT = 1 << 1,      /* the start of the path is missing */
    FILE_PATH_RELATIVE = 1 << 2, /* from the root of its filesystem: no mount was at hand */
    FILE_BLOCK_DEVICE = 1 << 3,
};

enum device_flag {
    DEVICE_BIO_BASED = 1 << 0,
    DEVICE_WRITE_CACHE = 1 << 1,
    DEVICE_FUA = 1 << 2,
    DEVICE_ROTATIONAL = 1 << 3,
    DEVICE_CHOSEN = 1 << 4, /* named by -d when recording */
    DEVICE_MD = 1 << 5,
    DEVICE_DM = 1 << 6,
    DEVICE_SCSI = 1 << 7,
    DEVICE_NVME = 1 << 8,
    DEVICE_HIDDEN = 1 << 9, /* one path to an NVMe namespace: it has no node, and takes no bios */
};

enum setting_scope {
    SETTING_MACHINE,
    SETTING_DEVICE,
    SETTING_FILESYSTEM,
    SETTING_CGROUP,
    SETTING_SCOPE_COUNT
};

enum container_runtime {
    RUNTIME_UNKNOWN,
    RUNTIME_DOCKER,
    RUNTIME_PODMAN,
    RUNTIME_KUBERNETES,
    RUNTIME_CONTAINERD,
};

enum memory_work {
    MEMORY_WORK_RECLAIM,
    MEMORY_WORK_CGROUP_RECLAIM,
    MEMORY_WORK_COMPACTION,
    MEMORY_WORK_COUNT
};

enum loss_reason {
    LOSS_RING_FULL,
    LOSS_PROBE_SKIPPED, /* the kernel does not run a probe that interrupts or preempts itself */
    LOSS_TABLE_FULL,
    LOSS_LATE,   /* arrived after later events had been released, and moved up to them */
    LOSS_DAMAGE, /* part of the file is unreadable */
    LOSS_REASON_COUNT
};

#ifndef __bpf__

#include <stdbool.h>

#include "base/error.h"

/* The names of an enum's values, or of a set of flags from bit 0 up. */
struct names {
    const char *const *items;
    unsigned count;
};

extern const struct names layer_names, baseline_figure_names, block_op_names, block_flag_names,
    io_priority_names, io_content_names, call_type_names, call_api_names, call_flag_names,
    wait_flag_names, wait_hint_names, stack_cause_names, task_flag_names, file_flag_names,
    device_flag_names, loss_reason_names, setting_scope_names, container_runtime_names;

/* "unknown" for a value from a later release. */
const char *name_of(const struct names *names, uint64_t value);

enum call_direction call_direction(unsigned call_type);

/* "block,calls", "storage" or "all", as LAYER_BITs. */
int parse_layers(const char *list, uint32_t *layers, struct error *error);

/* "QDC", "Q,D,C" or "all", as ACTION_BITs. */
int parse_actions(const char *letters, uint32_t *actions, struct error *error);

#endif
