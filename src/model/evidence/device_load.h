/* Who kept each device busy, who filled its cache before each flush, and how fast it can be. */
#pragma once

#include "model/activity.h"
#include "model/evidence/load_log.h"

struct model;

enum {
    FLUSH_WRITERS = 3,
    HEAVY_BYTES = 128 * 1024, /* less than this makes no flush or commit slow */
};

/* What had been written since the flush before. */
struct flushed_data {
    uint64_t issue_ns;
    struct owner_load writers[FLUSH_WRITERS]; /* the largest first */
    struct load usual; /* the time and the largest writer's bytes of recent flushes; 0: none yet */
    uint64_t light_ns; /* the time of those that had little to write; 0: none yet */
};

struct device_load {
    struct load_log log;
    struct load totals;
    uint64_t alone_ns[2]; /* how long a small read or write takes on the idle device; 0: not seen */
    struct span timed_out; /* the life of the last request whose command did */
    uint32_t issued;
    uint64_t charged_until_ns; /* its last completion, or when it last stopped being idle */

    /* The model's own */
    DEQUE(struct flushed_data) flushes;
    struct load usual_flush;
    uint64_t light_flush_ns;
    uint32_t issued_since_idle;
    bool is_refusing; /* its driver has turned a request away since it last took one */
    uint64_t done_ns;
    uint64_t counted_service_ns; /* of the requests that came as totals, since the next */
    uint64_t counted_from_ns;
};

/* Larger requests take longer for their size alone. */
enum {
    SMALL_IO_BYTES = 64 * 1024
};

static inline struct load load_of(enum block_op op, uint64_t ios, uint64_t bytes)
{
    struct load load = {.ios = ios, .flushes = op == OP_FLUSH ? ios : 0};

    if (op == OP_READ)
        load.read_bytes = bytes;
    else if (op == OP_DISCARD || op == OP_SECURE_ERASE)
        load.discard_bytes = bytes;
    else if (op != OP_PASSTHROUGH)
        load.write_bytes = bytes;
    return load;
}

static inline struct load io_load(const struct io *io)
{
    struct load load = load_of(io->op, 1, io->bytes);

    load.busy_ns = io->busy_ns;
    return load;
}

/* For the flush that was issued at that moment, or NULL. */
const struct flushed_data *device_flushed_data(const struct device *device, uint64_t issue_ns);

/*
 * Whose load a bio is: who has most of its bytes, or filled its commit, or else submitted it, which
 * may be a kernel thread. NULL for a journal's or a flush's work for nobody in particular.
 */
const struct process *bio_principal(const struct bio *bio);

/* What an excerpt must carry over from earlier in its trace; see baseline_figure_names. */
uint64_t device_baseline(const struct device *device, unsigned figure);

/* For the model alone. An I/O's `busy_ns` is set as it ends. */
void device_load_issue(struct model *model, const struct io *io);
void device_load_refusal(struct model *model, const struct io *io);
void device_load_end(struct model *model, struct io *io, enum completion completion);
void on_load(struct model *model, const struct load_event *event);
void device_set_baseline(struct device *device, unsigned figure, uint64_t value);
void device_loads_free(struct model *model);
