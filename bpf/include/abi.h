/* The memory that the probes and capture share. It compiles for both. */
#pragma once

#include "event/facts.h"
#include "event/syscall_forms.h"

#ifndef __bpf__
#include <stdbool.h>
#endif

/*
 * A CPU's ring is a run of event-sized slots. A record is an event, then `tail_slots` slots that
 * hold its blob, whose `data` is an offset into them. A record never wraps: it runs on into the
 * slack, and the slots that it would have taken at the start stay unused.
 *
 * A probe loads `head`, reads the clock, and takes its slots if `head` is still the same. So a
 * ring is in time order, however probes nest. The reader adds RING_FENCE to `head`, which makes
 * any probe that has read the clock but has no slot yet read it again.
 *
 * A probe commits a record by writing its kind, tail_slots and RING_COMMITTED as one word, in
 * the place of `cpu`. The reader clears that bit in every slot before it gives the slot back.
 *
 * Until the next fence a probe may still add a step to a record (fold.h). It sets `is_folding` and
 * then looks at `head`, and the reader does the reverse, so at least one of them sees the other.
 */
enum {
    RING_COMMITTED = 0x8000,
    RING_MARK_OFFSET = 12,
    RING_MAX_TAIL_SLOTS = 63,
    RING_SLACK_SLOTS = 128, /* the verifier bounds an offset and a length separately */
    RING_MAX_KINDS = 128,
    RING_MAX_CALL_TYPES = 64,
};

#define RING_FENCE (1ULL << 32)

static inline uint32_t ring_mark(uint32_t kind, uint32_t tail_slots)
{
    return kind | tail_slots << 8 | (uint32_t)RING_COMMITTED << 16;
}

_Static_assert((int)EVENT_KIND_COUNT <= (int)RING_MAX_KINDS, "a ring counts its drops by kind");
_Static_assert((int)CALL_TYPE_COUNT <= (int)RING_MAX_CALL_TYPES, "and quiet calls by type");

/* Where a thread stands towards a call. */
struct open_call {
    uint8_t phase;   /* enum call_phase, in thread.h */
    uint8_t flags;   /* enum call_flag */
    uint8_t type;    /* enum call_type */
    bool on_device;  /* its file is a block device */
    bool path_due;   /* its path was not in memory at its entry */
    bool is_quiet;   /* deferred, and where it leads has not been looked at */
    uint16_t unused; /* with no padding, the compiler writes it a word at a time */
    uint64_t since;  /* a deferred call's start, or the thread's count of faults */
};

/* What the kernel had counted for a thread when it entered its system call. */
struct call_start {
    uint32_t syscall;
    uint32_t switches; /* plus one for each wait that has been sent since */
    uint64_t ran_ns;
};

enum {
    KNOWN_DISKS = 32
};

struct known_disk {
    uint64_t check; /* see disks.h */
    uint64_t device;
};

/*
 * The probes' own notes on one CPU. They save a lookup in task storage on every event.
 *
 * A probe stays on its CPU, but between any two instructions an interrupt may run other probes
 * there, and from 7.0 so may another thread. So each note is of one of three sorts: a word that
 * holds its own key, and is loaded once; the running thread's, which each switch swaps; or
 * touched only under the scheduler's locks.
 */
struct cpu_notes {
    uint64_t verdict; /* a thread and its enum verdict, in thread.h */
    uint64_t comm[2]; /* if these are another thread's, the verdict is worked out again */
    uint64_t cgroups;

    uint32_t running;
    struct open_call call; /* these two are that thread's */
    struct call_start start;

    struct known_disk disks[KNOWN_DISKS];
    uint64_t blkcg; /* its serial number, and its id */

    uint64_t switched_ns;
    uint64_t stack_budget_ns;
    uint64_t hog_seen_ns; /* the process that has had the latest long slices */
    uint64_t hog_ns;
    uint32_t hog_thread;
    struct task_event hog;
};

enum {
    THREAD_HINTS = 64,
    OBJECT_HINT_BITS = 8,
};

/* Where the records are that may take steps. Each is a word that is loaded once. */
struct fold_hints {
    uint64_t calls[THREAD_HINTS];
    uint64_t syscalls[THREAD_HINTS];
    uint64_t bios[1 << OBJECT_HINT_BITS];
    uint64_t commands[1 << OBJECT_HINT_BITS];
};

struct ring {
    uint64_t head; /* its lower half and `tail` count slots, and wrap */
    uint32_t is_folding;
    uint64_t completions; /* of whole requests, whether or not there was room for them */
    _Alignas(64) uint32_t tail;
    uint32_t bell;                       /* the position at which the ring is a quarter full */
    _Alignas(64) uint64_t first_drop_ns; /* since the reader last zeroed it */
    uint64_t last_drop_ns;
    uint64_t dropped[RING_MAX_KINDS];
    uint64_t quiet_calls[RING_MAX_CALL_TYPES];
    struct cpu_notes notes;
    struct fold_hints hints;
    _Alignas(64) struct event slots[];
};

enum {
    MAX_SYSCALLS = 512,
};

struct syscall_spec {
    uint8_t form;
    uint8_t call;
    uint8_t fd_arg;
    uint8_t other_fd_arg; /* tried when the first is not on storage */
    uint8_t offset_arg;
    uint8_t bytes_arg;
    union {
        uint8_t path_arg;
        uint8_t flags_arg; /* of FORM_VECTOR */
    };
    uint8_t split_args; /* a bit for each argument whose upper half is in the next one */
};

enum {
    MAX_CHOSEN = 32, /* of each of pids, commands and cgroups */
    MAX_PREFIXES = 4,
    PREFIX_WORDS = 8,
};

/* A path starts so if its first bytes, masked, equal `text`. */
struct path_prefix {
    uint64_t text[PREFIX_WORDS];
    uint64_t mask[PREFIX_WORDS];
};

#define INITIAL_PID_NAMESPACE 0xeffffffcU

/* Fixed at load, so that the verifier removes what is not needed. */
struct probe_config {
    uint32_t ring_slots; /* a power of two */
    uint32_t ring_mask;  /* one less */
    uint32_t layers;
    uint32_t actions;
    uint32_t page_bytes;
    uint64_t stacks_over_ns; /* zero without user stacks */
    bool folds;

    /* What differs between kernels and has no relocation */
    bool direct_reads; /* bpf_rdonly_cast() is there */
    bool preemptible;  /* tracepoints run under SRCU */
    bool status_is_errno;
    bool iomap_counts_late; /* a direct I/O's size grows after each bio's submission, not before */
    uint32_t flush_sequence_flag;
    uint32_t stamped_flag; /* a request without it has a stale start time; zero if none has */
    uint32_t swap_flag;
    uint32_t unfinished_flag; /* a bio has it from its queue event to its end */
    uint32_t tick_ns;
    uint8_t ops[64];    /* enum block_op by the kernel's number */
    uint8_t errnos[32]; /* by blk_status_t */

    bool devices_chosen;
    bool tasks_chosen;
    uint32_t pid_namespace;
    uint32_t recorder_pid;
    uint32_t command_pid;
    uint32_t pid_count;
    uint32_t comm_count;
    uint32_t cgroup_count;
    uint32_t pids[MAX_CHOSEN];
    uint64_t comms[MAX_CHOSEN][2];
    uint64_t cgroups[MAX_CHOSEN];

    /* The chosen mount points; without chosen devices, the places that are not storage. */
    uint32_t prefix_count;
    struct path_prefix prefixes[MAX_PREFIXES];

    struct syscall_spec syscalls[2][MAX_SYSCALLS]; /* native, then 32-bit */
};

/* What a bio's completion function says about it. */
enum route_role {
    ROUTE_NONE,
    ROUTE_CLONE,   /* the hops lead to the bio that it was made from */
    ROUTE_STRIPE,  /* a RAID 5 or 6 member's; bi_private is its struct stripe_head */
    ROUTE_CHAINED, /* likewise, but on the same device */
    ROUTE_IOMAP,   /* direct; bi_private is a struct iomap_dio */
    ROUTE_KIOCB,   /* direct; the hops lead to a kiocb that it serves whole */
    ROUTE_DIRECT,
    ROUTE_JOURNAL,
    ROUTE_METADATA,
    ROUTE_THROTTLE, /* not a completion, but the work that queues throttled bios */
    ROUTE_SCSI,     /* nor this, but the function that a SCSI device's queue hands requests to */
};

enum {
    MAX_HOPS = 3,
    MAX_ROUTES = 32
};

/* From the bio, each hop reads the pointer at an offset. Capture takes these from BTF. */
struct route {
    uint32_t function_hash;
    uint8_t role;
    uint8_t hop_count;
    int32_t hops[MAX_HOPS];
};

static inline uint32_t function_hash_step(uint32_t hash, char character)
{
    return hash * 31 + (uint8_t)character;
}

/* Offsets into the types of modules, which may be loaded after the probes. Negative if unknown. */
enum module_offset {
    OFFSET_JOURNAL_FS_DEV,
    OFFSET_XLOG_MOUNT,
    OFFSET_XFS_MOUNT_SUPER,
    OFFSET_TICKET_LEFT,
    OFFSET_TICKET_RESERVED,
    OFFSET_OVERLAY_UPPER,
    OFFSET_BTRFS_INODE,
    OFFSET_BTRFS_ROOT,
    OFFSET_BTRFS_SUBVOLUME,
    OFFSET_SCSI_CDB,
    OFFSET_SCSI_CDB_LENGTH,
    OFFSET_SCSI_CDB_APART, /* known only through 5.17, where a command points to its CDB */
    OFFSET_STRIPE_DISKS,
    OFFSET_STRIPE_MEMBERS,
    OFFSET_NEXT_MEMBER,
    OFFSET_MEMBER_TO_READ,
    OFFSET_MEMBER_TO_WRITE,
    OFFSET_MEMBER_WRITTEN,
    OFFSET_COUNT
};

enum device_use {
    USE_EVIDENCE = 1 << 0, /* its I/O and the dirtying of its pages are recorded */
    USE_CALLS = 1 << 1,
};

enum {
    DEVICE_SLOTS = 4096,
    DEVICE_PROBES = 4,
    ROUTE_CACHE_SLOTS = 256,
    NAME_STAMP_SLOTS = 65536,
    AIO_USER_SLOTS = 4096,
    FOLLOWED_SLOTS = 65536,
};

/* Of disks, partitions and filesystems alike. */
struct device_slot {
    uint32_t number;
    uint32_t uses;
};

static inline uint32_t device_slot_of(uint32_t number, uint32_t probe)
{
    return (((number * 0x9e3779b1U) >> 20) + probe) & (DEVICE_SLOTS - 1);
}

/* Changes while tracing. */
struct probe_shared {
    uint64_t threads_untracked; /* task storage could not be had */
    uint64_t lists_cut;         /* a request's bios or a batch of aio calls outran a loop's bound */
    uint64_t user_stacks_dropped;
    uint64_t bios_untracked; /* `watch` found no room for their times */
    uint64_t resume_rounds;  /* while `watch` looks out for the resume of a dm device */
    struct fact_limits limits;
    uint64_t limit_ticks;      /* `limits.call_ns`, in ticks */
    uint64_t least_held_bytes; /* for a process to be listed as holding memory */
    int32_t offsets[OFFSET_COUNT];
    struct route routes[MAX_ROUTES];
    struct device_slot devices[DEVICE_SLOTS];

    /* The probes' own. A collision costs a repeated lookup or name, never a wrong one. */
    uint64_t route_cache[ROUTE_CACHE_SLOTS];
    uint64_t name_stamps[NAME_STAMP_SLOTS];
    bool aio_users[AIO_USER_SLOTS];
    bool followed[FOLLOWED_SLOTS];

    char discard[256]; /* a string is measured by copying it, and the stack is too small */
    char symbol[128];  /* the answer of name_symbol */
};
