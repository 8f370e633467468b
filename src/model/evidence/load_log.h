/*
 * Running totals of a resource's work, by owner. What was done between two moments is a
 * subtraction, so it costs the same after a hundred I/Os as after a million.
 */
#pragma once

#include "base/list.h"
#include "base/map.h"
#include "base/span.h"
#include "model/entities.h"

struct load {
    uint64_t ios; /* flushes included */
    uint64_t flushes;
    uint64_t read_bytes;
    uint64_t write_bytes;
    uint64_t discard_bytes;
    uint64_t busy_ns;
};

struct owner_load {
    const struct process *process; /* NULL for what the filesystem does for everyone */
    const char *path;              /* of its latest file, or NULL */
    bool buffered;                 /* most of its recent writes came from the page cache */
    struct load load;
    bool by_journal; /* a journal submitted most of them, outside the owner's cgroup and priority */
    uint8_t priority; /* enum io_priority, of most of its latest requests */
};

/* A zeroed one is empty. */
struct load_log {
    struct map owners;
    struct list by_recency;
    struct list spares; /* forgotten owners, with the room for their readings */
};

static inline void load_add(struct load *to, const struct load *more)
{
    to->ios += more->ios;
    to->flushes += more->flushes;
    to->read_bytes += more->read_bytes;
    to->write_bytes += more->write_bytes;
    to->discard_bytes += more->discard_bytes;
    to->busy_ns += more->busy_ns;
}

static inline struct load load_less(const struct load *later, const struct load *earlier)
{
    return (struct load){later->ios - earlier->ios,
                         later->flushes - earlier->flushes,
                         later->read_bytes - earlier->read_bytes,
                         later->write_bytes - earlier->write_bytes,
                         later->discard_bytes - earlier->discard_bytes,
                         later->busy_ns - earlier->busy_ns};
}

/* Nothing will be asked about moments before `horizon_ns`. */
void load_log_add(struct load_log *log, const struct owner_load *done, uint64_t now_ns,
                  uint64_t horizon_ns);

typedef void load_visitor(void *context, const struct owner_load *done);

/* What each owner that has been active since `active_from_ns` did in the span, its end included. */
void load_log_visit(const struct load_log *log, struct span span, uint64_t active_from_ns,
                    load_visitor *visit, void *context);

/* All that each owner has done since it was last idle for some seconds. */
void load_log_visit_totals(const struct load_log *log, load_visitor *visit, void *context);

/* What each owner has done since the last call of this function. */
void load_log_visit_new(struct load_log *log, uint64_t horizon_ns, load_visitor *visit,
                        void *context);

void load_log_free(struct load_log *log);
