/*
 * One fact about the machine at one moment. The probes write this very layout into the rings, so
 * the header must compile for BPF too. kinds.def says which fields each kind uses; the others
 * are zero.
 *
 * A *token* stands for a kernel object while it lives, and is reused afterwards; zero is none.
 * A *thread* is the kernel's own thread id, which EVENT_TASK turns into the ids that users see.
 * A *file* is a hash of filesystem, inode and generation, which EVENT_FILE names.
 */
#pragma once

#include <stdint.h>

#include "event/driver.h"
#include "event/folded.h"
#include "event/system.h"
#include "event/vocabulary.h"

enum event_kind {
    EVENT_NONE,
#define KIND(id, ...) EVENT_##id,
#include "event/kinds.def"
    EVENT_KIND_COUNT
};

/* Text or bytes of any length, not terminated, borrowed for as long as the event is. */
struct blob {
    const char *data;
    uint32_t size;
};

struct block_event {
    uint64_t bio;    /* for a request, its first bio */
    uint64_t sector; /* from the start of the whole disk, or NO_SECTOR */
    uint32_t bytes;
    uint32_t device; /* the whole disk */
    uint16_t flags;  /* enum block_flag */
    uint8_t op;      /* enum block_op */
    uint8_t content; /* enum io_content */
    union {
        uint32_t cgroup;      /* queue */
        int32_t error;        /* complete: zero or a negative errno */
        uint32_t from_device; /* remap */
        uint32_t depth;       /* unplug */
        uint8_t priority;     /* insert: enum io_priority */
    };
    union {
        uint64_t request;
        uint64_t file;     /* queue: whose data this is */
        uint64_t original; /* split, bio_complete: the bio that this piece was cut from */
    };
    union {
        uint64_t offset;      /* queue: where in the file */
        uint64_t from_sector; /* remap */
        uint64_t rest_sector; /* split: where the remainder starts */
        uint32_t bystander;   /* complete, when imported: the thread that happened to be running */
    };
};

enum {
    LINKS_PER_EVENT = 5
};

/* Comes just before the event of `subject` that it adds to. Unused links are zero. */
struct links_event {
    uint64_t subject;
    uint64_t links[LINKS_PER_EVENT];
};

/* For whom a bio works, when that is not the thread that queues it. */
struct origin_event {
    uint64_t bio;
    uint32_t thread;
    uint8_t throttled; /* a cgroup's limit held it back, and a worker queues it now */
};

/* Quick requests of one owner, the event's thread, that were counted and not sent one by one. */
struct load_event {
    uint64_t bytes;
    uint64_t service_ns; /* the sum of their times on the device */
    uint64_t span_ns;    /* from the start of the first to the end of the last */
    uint64_t ago_ns;     /* since the last */
    uint32_t device;
    uint32_t ios;
    uint8_t op;        /* enum block_op */
    uint8_t buffered;  /* they wrote pages that the owner had dirtied */
    uint8_t passed_on; /* they are copies, made by a device above */
};

struct call_event {
    uint64_t file;
    uint64_t request; /* ties an io_uring or aio call's events together */
    uint64_t offset;
    union {
        uint64_t bytes; /* enter */
        int64_t result; /* exit */
    };
    union {
        uint64_t late_ns; /* enter: how long ago the call began */
        uint64_t ran_ns;  /* exit, with unseen switches: the time on a CPU, to within a tick */
    };
    uint8_t call;             /* enum call_type */
    uint8_t api;              /* enum call_api */
    uint16_t flags;           /* enum call_flag */
    uint32_t unseen_switches; /* exit: how often it left the CPU with no wait event to show */
};

/* A stretch off the CPU, which ends at the event: first asleep, then runnable. */
struct wait_event {
    uint64_t asleep_ns;
    uint64_t runnable_ns;
    uint64_t file; /* for WAIT_HINT_WRITEBACK, the page awaited */
    uint64_t offset;
    uint32_t waker;    /* a thread; zero when an interrupt did it */
    uint32_t occupant; /* the thread that had the CPU meanwhile */
    uint32_t holder;   /* the thread that held the lock when the wait began */
    uint16_t waker_cpu;
    uint8_t flags; /* enum wait_flag */
    uint8_t hint;  /* enum wait_hint */
};

struct user_stack_event {
    struct blob frames; /* joined by ';' */
    uint64_t sample;    /* capture's own: which sample holds them; zero everywhere else */
    uint32_t waiter;    /* for STACK_OF_UNLOCK, the thread that it wakes */
    uint8_t cause;      /* enum stack_cause */
};

/* Work left for someone else to write: dirtied pages, or changes for the journal. */
struct dirty_event {
    uint64_t file;
    uint64_t offset;
    uint32_t bytes;
    uint32_t filesystem;
};

enum {
    COMM_SIZE = 16,
    TITLE_SIZE = 64,
};

/* A thread in a call has had to make room in memory, until this event. */
struct memory_work_event {
    uint64_t total_ns; /* with its waits */
    uint8_t work;      /* enum memory_work */
};

/* A slow call to an NFS server, which ends at the event. */
struct rpc_event {
    uint64_t total_ns;
    uint64_t unsent_ns; /* until it was sent for the last time */
    uint32_t sends;
    uint32_t connection;
    uint32_t owner;  /* the process that began it */
    uint32_t caller; /* that one's thread, unless a worker ran it */
    char procedure[COMM_SIZE];
};

/* What TCP knows of the call that has just ended on this connection, and took that long. */
struct rpc_wire_event {
    uint64_t total_ns;
    uint64_t least_trip_ns;   /* the connection's shortest recent round trip */
    uint64_t latest_trip_ns;  /* which the server may have lengthened, by delaying its ACK */
    uint64_t retransmit_ns;   /* from the sending of the request to TCP's last retransmission */
    uint32_t receiving_us;    /* from the answer's first bytes to its last */
    uint32_t received_ago_us; /* since those */
    uint32_t connection;
};

struct task_event {
    uint32_t process; /* the thread that leads its group */
    uint32_t parent;  /* a process */
    uint32_t pid;     /* in the recorder's pid namespace; zero outside it */
    uint32_t tid;
    uint32_t cgroup;
    uint32_t birth; /* differs when a thread id is reused */
    uint8_t flags;  /* enum task_flag */
    char comm[COMM_SIZE];
};

struct file_event {
    uint64_t file;
    uint64_t inode;
    uint32_t filesystem; /* for FILE_BLOCK_DEVICE, that device */
    uint8_t flags;       /* enum file_flag */
    struct blob path;
};

struct device_event {
    uint32_t device;
    uint32_t other; /* device: the disk of a partition; device_lower: the one beneath */
    uint64_t start; /* device: a partition's first sector; device_backing: the byte offset */
    union {
        uint64_t sectors;
        uint64_t inode; /* device_backing */
    };
    uint16_t flags; /* enum device_flag */
    struct blob name;
};

/* The kernel's own totals since boot, stored at the start and the end. */
struct counters_event {
    uint64_t ios;
    uint64_t sectors;
    uint64_t merges;
    uint32_t device;
    uint8_t op;
};

struct mount_event {
    uint32_t filesystem;
    uint32_t device; /* a filesystem on several devices has an event for each */
    char type[8];
    struct blob path;
    struct blob root; /* the directory of the filesystem that is mounted there */
};

/* `name` is that of the kernel's file, and `value` what it holds. */
struct setting_event {
    uint32_t id;   /* of the device, filesystem or cgroup */
    uint8_t scope; /* enum setting_scope */
    struct blob name;
    struct blob value;
};

/* What a container runtime calls the processes of a cgroup. */
struct container_event {
    uint32_t cgroup;
    uint8_t runtime; /* enum container_runtime */
    struct blob name;
    struct blob pod; /* "namespace/pod", or empty */
};

struct text_event {
    uint32_t id;
    struct blob text;
};

/* A timer's or a work item's function, as it starts. */
struct callback_event {
    struct blob function;
    uint8_t timer; /* enum timer_type */
};

struct proc_event {
    struct blob path;
    uint32_t child;
    uint32_t former; /* exec: the thread that called it, if that was not the leader */
    uint8_t status;
    uint8_t signal;
    uint8_t flags; /* enum proc_flag */
    char comm[COMM_SIZE];
};

struct mark_event {
    struct blob name;
    uint8_t flags; /* enum mark_flag */
};

struct lost_event {
    uint64_t count;
    uint64_t duration_ns; /* events may be missing for this long after the event */
    uint8_t reason;       /* enum loss_reason */
    struct blob what;     /* the name of the kind, probe or table, or what was damaged */
};

struct event {
    uint64_t time_ns; /* since the start of the trace */
    uint32_t thread;  /* zero when the running one has nothing to do with it */
    uint8_t kind;
    uint8_t tail_slots; /* the ring's; zero everywhere else */
    uint16_t cpu;
    union {
        uint64_t words[6];
        struct block_event block;
        struct links_event links;
        struct origin_event origin;
        struct load_event load;
        struct scsi_event scsi;
        struct cdb_event cdb;
        struct nvme_event nvme;
        struct call_event call;
        struct wait_event wait;
        struct user_stack_event user_stack;
        struct dirty_event dirty;
        struct memory_work_event memory_work;
        struct rpc_event rpc;
        struct rpc_wire_event rpc_wire;
        struct task_event task;
        struct file_event file;
        struct device_event device;
        struct counters_event counters;
        struct mount_event mount;
        struct setting_event setting;
        struct container_event container;
        struct text_event text;
        struct lost_event lost;
        struct sched_event sched;
        struct syscall_event syscall;
        struct irq_event irq;
        struct callback_event callback;
        struct proc_event proc;
        struct signal_event signal;
        struct ipc_event ipc;
        struct memory_event memory;
        struct mark_event mark;
        struct folded_request folded_request;
        struct folded_call folded_call;
        struct folded_syscall folded_syscall;
        struct folded_scsi_entry folded_scsi_entry;
        struct folded_scsi_dispatch folded_scsi_dispatch;
        struct folded_nvme folded_nvme;
    };
};

_Static_assert(sizeof(struct event) == 64, "an event fills one ring slot and one cache line");
