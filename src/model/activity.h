/* What happened: calls, the bios that they caused, and the I/Os that carried those. */
#pragma once

#include <errno.h>

#include "base/list.h"
#include "base/pool.h"
#include "model/driver_command.h"

/* A moment that was not observed is NO_TIME. An id is the ordinal of an event; zero is none. */

enum completion {
    COMPLETION_DONE,
    COMPLETION_PENDING,
    COMPLETION_BEGAN_BEFORE,
    COMPLETION_LOST, /* its end is not in the trace */
};

extern const struct names completion_names;

#define NO_OFFSET UINT64_MAX

/* A run of a bio's bytes and whose they are. A bio's owners cover it in order. */
struct owner {
    struct process *process; /* each of these may be NULL */
    struct cgroup *cgroup;
    struct file *file;
    const char *path; /* the file's when the bio was queued */
    uint64_t offset;  /* or NO_OFFSET */
    uint32_t bytes;
};

/* Whether `next` goes on where `last` stops, so that the two are one run. */
bool owner_continues(const struct owner *last, const struct owner *next);

/* A cache flush that a bio waited for. */
struct flush_leg {
    uint64_t io_id;
    uint64_t issue_ns;
    uint64_t complete_ns;
};

/* A bio's commands: those of its two flushes, then that of its data. */
enum {
    BIO_COMMAND_DATA = 2
};

/*
 * A bio on one device. Those that a stacked device makes from it are its children, and a whole
 * tree lives or dies together. Each piece of a split bio is a bio beside the original.
 */
struct bio {
    uint64_t id;
    uint64_t io_id; /* the I/O that carries its data; zero until issue, and for an empty flush */
    struct device *device; /* a whole disk */
    uint64_t sector;
    uint32_t bytes;
    uint16_t flags;  /* enum block_flag */
    uint8_t op;      /* enum block_op; a zone append is OP_WRITE, with `appends` */
    uint8_t content; /* enum io_content */

    uint64_t queue_ns;
    uint64_t get_request_ns;
    uint64_t merge_ns;
    uint64_t insert_ns;
    uint64_t issue_ns;     /* the first */
    uint64_t data_done_ns; /* before any flush that follows */
    uint64_t complete_ns;
    uint64_t device_done_before_ns; /* when its device last finished another request before that */
    struct flush_leg flushes[2];    /* before and after the data */
    struct driver_command *commands[BIO_COMMAND_DATA + 1]; /* each may be NULL */
    uint32_t alone_us; /* what a small one took on the idle device until then, or zero */
    int32_t error;
    uint16_t complete_cpu;
    uint8_t completion; /* enum completion; pending until it ends */
    uint8_t requeues;   /* stops at 255 */
    uint8_t priority;   /* enum io_priority; known only in a scheduler */
    bool inferred;      /* a link was guessed */
    bool spans_gap;     /* events were lost meanwhile, so its times may be another bio's */
    bool is_piece;      /* made by a split: it had no queue event of its own */
    bool handed_over;   /* queued by another thread than the one that made the call */
    bool throttled;     /* a cgroup's limit held it back before it was queued */
    bool appends;       /* the device or the block layer chooses its place in the zone */
    bool rereads;       /* most of its pages had been read into the cache earlier in the trace */
    bool repeats_upper; /* a loop device's file: its data was counted on the loop device too */

    struct thread *submitter; /* or NULL */
    struct cgroup *cgroup;    /* the one that the block layer charges, or NULL */
    struct owner *owners;
    uint32_t owner_count;
    uint64_t call_id;      /* the call that submitted it, or its root */
    const char *call_path; /* these two are that call's, and are set in the root alone */
    uint8_t call_type;
    VEC(uint64_t) writers; /* the buffered writes whose data it carries, by id */

    struct process *contributor; /* of a filesystem's own write: who made most of the changes */

    struct bio *parent;
    struct bio *first_child;
    struct bio *next_sibling;

    /* The model's own */
    struct pool *pool;
    struct bio *root;
    struct bio *last_child;
    uint64_t token;
    struct io *io;
    uint32_t references;
    uint16_t retries_due; /* children that a failed path gave back, and no other has taken yet */
    bool counts_as_dirty;
    bool passed_down; /* the very same bio went on to a lower device, as its only child */
    struct journal *journal;
    struct list_node in_flight;
    struct thread *queued_by;
    struct list_node of_thread;
    struct owner only_owner;
};

/* A request, or a bio on a device that has none. Borrowed for the observer's call alone. */
struct io {
    uint64_t id;
    struct device *device;
    uint64_t sector; /* or NO_SECTOR */
    uint32_t bytes;
    uint16_t flags;
    uint8_t op;
    uint8_t content;
    uint64_t queue_ns;
    uint64_t insert_ns;
    uint64_t issue_ns;
    uint64_t complete_ns;
    int32_t error;
    uint32_t requeues;
    uint8_t completion;
    bool inferred; /* a link was guessed, or it spans a gap */
    bool spans_gap;
    bool failed_over;         /* NVMe multipath took its bios to another path, so it has no bytes */
    struct thread *submitter; /* or NULL */
    const struct process *principal; /* whose load it is; may be NULL */
    uint64_t busy_ns;                /* its share of the time in which the device was busy */
    struct bio **bios;               /* in sector order; for a flush, those that it serves */
    uint32_t bio_count;

    /* The model's own */
    uint32_t bio_capacity;
    uint32_t completed_bytes;
    uint32_t good_bytes; /* that completed before its data failed */
    bool requeued;
    uint8_t priority;
    struct bio *only_bio;
    struct driver_command *command;
};

struct call {
    uint64_t id;
    uint8_t type;       /* enum call_type */
    uint8_t api;        /* enum call_api */
    uint16_t flags;     /* enum call_flag, of the entry and the exit */
    uint8_t completion; /* enum completion */
    bool inferred;
    bool on_channel;   /* a pipe, socket, futex or System V object, not storage */
    bool file_deleted; /* at the time */
    struct thread *thread;
    struct file *file;      /* or NULL; see call_path() */
    struct file *directory; /* where a relative path starts, or NULL */
    uint64_t offset;        /* with CALL_HAS_OFFSET */
    uint64_t bytes;         /* asked for, with CALL_HAS_BYTES */
    int64_t result;         /* without CALL_NO_RESULT */
    uint64_t start_ns;
    uint64_t noticed_ns; /* later than the start if it was not recorded until it touched storage */
    uint64_t end_ns;     /* the end of the trace for a pending call; NO_TIME for a lost one */
    uint64_t submitted_ns; /* io_uring and aio: when the submitting thread moved on */
    struct thread *worker; /* the io_uring worker that took it over, or NULL */
    uint64_t taken_ns;     /* when that was first seen at work on it */
    struct thread *ender;  /* a kernel worker that had to wait for a CPU to end it, or NULL */
    uint64_t ender_ran_ns;
    VEC(struct bio *) bios; /* the topmost ones that it submitted, in order */
    uint64_t bios_dropped;  /* further ones, beyond the cap */

    /* With CALL_SWITCHES_COUNTED. If none is unseen, it was on a CPU whenever it has no wait. */
    uint32_t unseen_switches;
    uint32_t memory_work_us[MEMORY_WORK_COUNT]; /* of its time on a CPU */
    uint64_t ran_ns; /* otherwise, its time on a CPU by the scheduler, to within a tick */

    /* Each may be NULL. Only slow calls have them, in a trace with user stacks. */
    const struct user_stack *user_stack;
    struct thread *holder; /* the last to release a lock that it slept on, and where */
    const struct user_stack *holder_stack;

    /* The model's own */
    struct pool *pool;
    struct bio *only_bio; /* the room of `bios`, until it has two */
    const char *file_path;
    char *given_path;
    uint64_t direct_bytes; /* in its direct bios so far */
    uint64_t token;
    uint32_t references;
    struct list_node open;
};

static inline bool call_did_memory_work(const struct call *call)
{
    return call->memory_work_us[MEMORY_WORK_RECLAIM] |
           call->memory_work_us[MEMORY_WORK_CGROUP_RECLAIM] |
           call->memory_work_us[MEMORY_WORK_COMPACTION];
}

/* The largest process when the machine was last seen short of memory. */
struct memory_holder {
    const struct process *process; /* NULL before that */
    uint64_t bytes;
    uint64_t time_ns;
};

/* A slow call to an NFS server. */
struct rpc {
    struct span span;
    uint64_t total_ns;           /* longer than that if it began before the trace */
    uint64_t sent_ns;            /* for the last time */
    const struct process *owner; /* these two may be NULL */
    const struct thread *caller; /* which ran it itself, and did not leave it to a worker */
    const char *procedure;       /* lasts as long as the model; NULL if not known */
    uint32_t connection;
    bool was_resent;

    /* Between `sent_ns` and the end, these are the network's. All are empty if it is not known. */
    struct span outward;   /* until the request had reached the server */
    uint64_t homeward_ns;  /* the answer's first bytes on their way */
    struct span receiving; /* the rest of it */
    bool was_retransmitted;
};

/* A call that writes out everyone's dirty pages. */
struct global_sync {
    const struct process *process;       /* NULL before the first */
    const struct filesystem *filesystem; /* NULL for all */
    struct span span;
    uint64_t call_id;
};

/* It asked not to wait, and would have had to: nothing was done, and its sender tries again. */
static inline bool bio_was_turned_away(const struct bio *bio)
{
    return bio->error == -EAGAIN && bio->issue_ns == NO_TIME;
}

/* As it was queued. */
static inline enum block_op bio_kernel_op(const struct bio *bio)
{
    return bio->appends ? OP_ZONE_APPEND : (enum block_op)bio->op;
}

/* For bio_release() alone. */
void bio_free_tree(struct bio *root);

/* An observer that keeps a bio or a call holds it, and releases it before the model is freed. */
static inline struct bio *bio_hold(struct bio *bio)
{
    bio->root->references++;
    return bio;
}

static inline void bio_release(struct bio *bio)
{
    if (!--bio->root->references)
        bio_free_tree(bio->root);
}

/* For call_release() alone. */
void call_free(struct call *call);

static inline struct call *call_hold(struct call *call)
{
    call->references++;
    return call;
}

static inline void call_release(struct call *call)
{
    if (!--call->references)
        call_free(call);
}

/* The next bio of `top`'s tree after `bio`, parents first, or NULL. */
const struct bio *bio_next_in_tree(const struct bio *top, const struct bio *bio);

/* The I/O that shows the bio in `ios`, or zero. */
uint64_t bio_io_id(const struct bio *bio);

/* The path that the call worked on, as it was then; or NULL. */
const char *call_path(const struct call *call);

/* What an I/O is tied to, gathered from its bios without repeats. Reusable; zeroed is empty. */
struct io_links {
    VEC(struct owner) owners; /* adjacent runs joined */
    VEC(uint64_t) calls;
    VEC(uint64_t) parents;
};

void io_links_gather(struct io_links *links, const struct io *io);
void io_links_free(struct io_links *links);

/* Sorts the ids, drops zeros and repeats, and returns how many are left. */
size_t ids_sort_unique(uint64_t *ids, size_t count);
