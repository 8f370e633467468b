/* Joins events into calls, bios and I/Os, and tells observers as each one ends. */
#pragma once

#include "event/source.h"
#include "model/driver_command.h"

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
};

struct model_options {
    /* Events of other layers and actions are passed over, as if they had not been recorded. */
    uint32_t layers;
    uint32_t actions;
};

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
    VEC(char *) notices;
};

struct catalog {
    VEC(struct device *) devices;
    VEC(struct filesystem *) filesystems;
    VEC(struct file *) files;
    VEC(struct cgroup *) cgroups;
    VEC(struct process *) processes;
    VEC(struct thread *) threads;
};

/* NULL without memory. */
struct model *model_new(const struct trace_info *info, const struct model_options *options);
void model_free(struct model *model);

/* Observers are told in the order they were added. False without memory. */
bool model_observe(struct model *model, const struct observer *observer);

int model_feed(struct model *model, const struct event_batch *batch, struct error *error);

/* Time has passed without an event: none that is fed later is older. */
void model_advance(struct model *model, uint64_t time_ns);

/* Reports what is still open. Nothing may be fed afterwards. */
int model_finish(struct model *model, struct error *error);

/* For an observer that ran out of memory: makes model_feed() or model_finish() fail. */
void model_out_of_memory(struct model *model);

/* Whether events of this kind were recorded, and are not passed over. */
bool model_sees(const struct model *model, enum event_kind kind);

const struct trace_info *model_info(const struct model *model);
const struct audit *model_audit(const struct model *model);
const struct catalog *model_catalog(const struct model *model);

/* What a field of an event refers to, or NULL. */
struct device *model_find_device(const struct model *model, uint32_t number);
struct thread *model_find_thread(const struct model *model, uint32_t thread);
struct file *model_find_file(const struct model *model, uint64_t file);

/* What is open now, oldest first: calls linked by `open`, and bios by `in_flight`. */
const struct list *model_open_calls(const struct model *model);
const struct list *model_bios_in_flight(const struct model *model);
