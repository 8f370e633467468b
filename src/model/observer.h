/* What the model tells those who watch it. */
#pragma once

#include "model/activity.h"

struct model;

/* What an event is about. Each may be NULL. */
struct event_subject {
    struct thread *thread; /* for a completion, the submitter: the running thread is a bystander */
    struct device *device;
    struct bio *bio;
    struct call *call;
    struct driver_command *command;
};

/*
 * Any callback may be NULL. What is still open at the end of the trace is reported then. Events
 * that `model_options` leaves out are not.
 */
struct observer {
    void *context;
    void (*event)(void *context, const struct event *event, const struct event_subject *subject);
    void (*bio)(void *context, struct bio *bio);
    void (*io)(void *context, const struct io *io);
    void (*call)(void *context, struct call *call);
    void (*command)(void *context, struct driver_command *command);

    /* A device begins to flush its cache, for the I/O that will have this id. */
    void (*flush_begun)(void *context, const struct device *device, uint64_t io_id);

    /* A call on a pipe, socket, futex or System V object that slept, or has not returned. */
    void (*peer_call)(void *context, struct call *call);

    /* Whether `event` is for this kind; NULL for all. It is asked once for each. */
    bool (*wants)(enum event_kind kind);
};

typedef bool thread_test(const struct thread *thread);

struct loss {
    uint8_t reason; /* enum loss_reason */
    char *what;
    uint64_t count;
};

/* The trace's account of itself, so far. */
struct audit {
    uint64_t events;      /* listed ones */
    uint64_t duration_ns; /* the time of the latest event */
    bool ended;           /* the recorder closed the trace */
    uint64_t lost_total;
    VEC(struct loss) losses; /* a total for each reason and subject */
    uint64_t unmatched;      /* bios, requests and calls that ended as COMPLETION_LOST */
    uint64_t names_recycled;
    VEC(char *) notices;
    uint64_t quiet_calls[CALL_TYPE_COUNT]; /* see EVENT_QUIET_CALLS */
};

struct catalog {
    VEC(struct device *) devices;
    VEC(struct filesystem *) filesystems;
    VEC(struct file *) files;
    VEC(struct cgroup *) cgroups;
    VEC(struct process *) processes;
    VEC(struct thread *) threads;
};
