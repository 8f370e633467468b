/*
 * The things that a trace names. Their memory lasts as long as the model, and each has an `index`
 * that counts from zero among its kind. Names are raw bytes from the trace: escape them on output.
 */
#pragma once

#include "base/deque.h"
#include "base/list.h"
#include "base/span.h"
#include "base/vec.h"
#include "event/cgroup_names.h"
#include "event/event.h"

#define NO_TIME UINT64_MAX

/* What keeps a thread, process or file from being recycled; see model_recycle_names(). */
struct lease {
    uint64_t seen_ns;
    uint32_t pins;
    bool is_spare;
};

/* A pinned thread keeps its process, a process its ancestors, and a file its former paths. */
#define entity_pin(entity) ((void)++((struct lease *)&(entity)->lease)->pins)
#define entity_unpin(entity) ((void)--((struct lease *)&(entity)->lease)->pins)

struct counters {
    uint64_t ios;
    uint64_t sectors;
    uint64_t merges;
};

/* A freeze or a suspension. */
struct hold {
    const struct process *holder; /* NULL before the first */
    struct span span;             /* empty if only its end was asked for */
};

struct device {
    uint32_t index;
    uint32_t number;
    char name[40];       /* "sda", or "8,0" where the trace has no name */
    char *alias;         /* a dm device's name, or NULL */
    uint16_t flags;      /* enum device_flag */
    bool described;      /* false when only its number is known, and `flags` are guesses */
    struct device *disk; /* itself, unless it is a partition */
    uint64_t start;
    uint64_t sectors;
    VEC(struct device *) partitions;
    VEC(struct device *) lowers; /* what it is built on; these may be partitions */
    uint32_t backing_filesystem; /* a loop device's file */
    uint64_t backing_inode;
    uint64_t backing_offset;
    bool has_filesystem;
    bool is_scsi; /* a command has shown its host adapter */
    uint32_t scsi_host;
    struct hold suspension;   /* the latest */
    struct device_load *load; /* NULL until it has had I/O */

    /* The kernel's own counters at the start and the end; both are there if `samples` > 1. */
    struct {
        struct counters first;
        struct counters last;
        unsigned samples;
    } kernel[OP_COUNT];
};

struct filesystem {
    uint32_t number;
    char type[17];
    char *mount_point;            /* or NULL */
    VEC(struct device *) devices; /* an external journal included; these may be partitions */
    struct hold freeze;           /* the latest */
    char *mount_root;             /* these two are the model's own */
    struct journal *journal;
};

/* A path stays valid after a rename, and equal paths are one pointer. */
struct file {
    uint32_t index;
    uint64_t id;
    uint64_t inode;                 /* zero when not known */
    const char *path;               /* the latest, or NULL; it starts with "..." when cut short */
    uint8_t flags;                  /* enum file_flag */
    struct filesystem *filesystem;  /* NULL for a block device, or when not known */
    struct device *device;          /* the block device that it is, or NULL */
    struct device *loop;            /* the loop device that it backs, or NULL */
    const struct cgroup *seen_from; /* of its first caller, in whose mounts `path` is; or NULL */
    struct lease lease;
};

struct cgroup {
    uint32_t index;
    uint32_t id;
    char *path;         /* from the root of the hierarchy, or NULL */
    char container[65]; /* the container's id where the path has one, or empty */
    struct cgroup_names names;

    struct cgroup *namesake; /* the model's own: an earlier one with the same path */
};

/*
 * Where a thread was in its own code. Equal stacks are one. A frame is a function, FILE+0xOFFSET
 * where that has no name, or "..." for callers that could not be found.
 */
struct user_stack {
    uint32_t index;
    uint32_t depth;
    const char *frames[]; /* innermost first */
};

struct process {
    uint32_t index;
    uint32_t pid; /* zero when not known */
    char comm[COMM_SIZE + 1];
    char title[TITLE_SIZE]; /* or empty; see task_role() */
    uint8_t flags;          /* enum task_flag */
    bool has_threads;       /* besides its leader */
    struct process *parent; /* when first seen, or NULL */
    struct cgroup *cgroup;  /* or NULL */
    uint64_t dirty_bytes;   /* dirtied by it and not yet written, now */

    const struct user_stack *io_stack; /* the latest among its threads', or NULL */
    struct lease lease;
};

/* What ties a sleep to I/O. */
enum wait_join {
    JOIN_NONE,
    JOIN_ADMISSION,     /* it was submitting the bio, which had no request yet */
    JOIN_IDENTITY,      /* the bio was its own, or had the page or the range that it wanted */
    JOIN_TIMING,        /* the bio ended just before the wake-up, on the same CPU */
    JOIN_HELD_IN_STACK, /* it was submitting the bio to md or dm, which had not passed it on */
    JOIN_JOURNAL,       /* no bio: the sleep has no stack, and the journal was written meanwhile */
    JOIN_DROPPED,       /* no bio: those that ended meanwhile were not all kept */
};

/* A stretch off the CPU: asleep from `start_ns` to `wake_ns`, then runnable until `end_ns`. */
struct wait {
    uint64_t start_ns;
    uint64_t wake_ns;
    uint64_t end_ns;
    struct thread *waker; /* these may all be NULL */
    struct thread *occupant;
    struct thread *holder;
    const struct stack *stack;
    struct file *file;
    uint64_t offset;
    const struct file *call_file; /* of the storage call that it is part of, or NULL */
    const char *call_path;        /* that file's, at the time */
    struct bio *bio;              /* the one that it slept for, or NULL */
    uint16_t waker_cpu;
    uint8_t join;      /* enum wait_join */
    uint8_t flags;     /* enum wait_flag */
    uint8_t hint;      /* enum wait_hint */
    uint8_t call_type; /* of the call that it is part of, or CALL_UNKNOWN */
    bool in_storage_call;

    /* With the ipc layer */
    bool for_peer;      /* an ordinary sleep outside storage, which another thread may end */
    bool peer_inferred; /* its waker or holder is a guess */
    uint8_t channel;    /* enum ipc_channel */
};

enum {
    STACK_MATCHES = 5
};

/* Room for explain/ to remember the rows of its table that a stack matches. */
struct stack_matches {
    bool known;
    bool on_percpu_lock;
    const struct reason *rows[STACK_MATCHES];
};

struct stack {
    struct stack_matches *matches; /* the next member, which a reader of the stack may fill in */
    struct stack_matches room;
    uint32_t size;
    char frames[]; /* function names joined by ';', innermost first */
};

struct thread {
    uint32_t index;
    uint32_t tid; /* zero when not known */
    char comm[COMM_SIZE + 1];
    struct process *process; /* never NULL */

    /* Those that an open call may need, in time order. Earlier ones may have been dropped. */
    DEQUE(struct wait) waits;
    uint64_t waits_known_from_ns;
    bool waits_dropped; /* for lack of room, rather than because no call needed them */

    /* Its latest call that was long enough to have held others up. */
    struct span long_call;
    uint8_t long_call_type;

    /* The latest sample of where it queued a bio or dirtied a page, or NULL. */
    const struct user_stack *io_stack;

    /* The model's own */
    struct lease lease;
    uint32_t number;
    uint32_t birth;
    bool named;
    bool submitting; /* inside io_submit() */
    bool asleep;     /* the last of `waits` is a snapshot */
    struct call *call;
    struct call *working_for;
    struct call *peer_call;
    const struct stack *next_stack;
    const struct user_stack *call_stack;
    uint64_t call_stack_ns;
    struct list queued_bios; /* in flight, oldest first */
    uint64_t bio_ended_ns;
};

/* These accept NULL. A thread that has no name yet may be the kernel's, and is no user's. */
bool thread_is_jbd2(const struct thread *thread);
bool thread_is_user(const struct thread *thread);
bool process_is_kthread(const struct process *process, const char *pattern); /* of its name */

static inline bool devices_share_adapter(const struct device *one, const struct device *other)
{
    return one != other && one->is_scsi && other->is_scsi && one->scsi_host == other->scsi_host;
}

/* The partition of `disk` that holds `sector`, or `disk`. */
const struct device *device_at_sector(const struct device *disk, uint64_t sector);

/* The partition of `disk` that `upper` is built on, if it is just one; or `disk`. */
const struct device *device_member_on(const struct device *upper, const struct device *disk);

/* Whether `lower` is `upper`, a partition of it, or anywhere beneath it. */
bool device_covers(const struct device *upper, const struct device *lower);
