/*
 * The latency of one kind of call or I/O in one trace, with its spread. It is kept as a few batches
 * in order of time, each with about the same part of the total, so that idle stretches do not
 * count and a slow stretch with few calls does. A measure outlives the model.
 */
#pragma once

#include "base/histogram.h"
#include "explain/reason.h"

enum {
    MAX_BATCHES = 32,
    LATENCY_DOUBLINGS = 48,
};

/* An amount in each batch. */
struct batched {
    uint64_t in[MAX_BATCHES];
};

/* Some of a measure's time. Culprits go by name, since pids differ from run to run. */
struct measure_part {
    const struct reason *reason; /* NULL for an I/O */
    enum stage stage;
    const char *culprit_kind; /* these two are NULL without a culprit */
    char *culprit;
    struct batched ns;
};

struct measure {
    char *subject;    /* an application or a device; NULL for all of them */
    const char *what; /* the name of a call or an operation */
    struct histogram latency;
    uint64_t total_ns;
    uint64_t bytes;
    uint64_t first_ns; /* the span in which they were made */
    uint64_t last_ns;

    size_t batch_count;
    struct batched counts;
    struct batched ns;
    struct batched doublings[LATENCY_DOUBLINGS]; /* counts, by the highest bit of the latency */
    VEC(struct measure_part) parts;

    uint64_t batch_ns; /* at which a batch is full */
};

/* `subject` is copied, and `what` must last. */
struct measure *measure_new(const char *subject, const char *what);
void measure_free(struct measure *measure);

void measure_add(struct measure *measure, uint64_t start_ns, uint64_t ns, uint64_t bytes);

/* Some of the time of what was added last. The culprit's name is copied. */
void measure_add_part(struct measure *measure, const struct reason *reason, enum stage stage,
                      const char *culprit_kind, const char *culprit, uint64_t ns);

uint64_t batched_total(const struct batched *amounts);
void batched_add(struct batched *amounts, const struct batched *more);

/* How many took at least 2 to the power of `bit` nanoseconds. */
struct batched measure_counts_from(const struct measure *measure, unsigned bit);

static inline unsigned highest_bit(uint64_t ns)
{
    return MIN(63 ^ (unsigned)__builtin_clzll(ns | 1), LATENCY_DOUBLINGS - 1);
}

static inline uint64_t measure_mean_ns(const struct measure *measure)
{
    return measure->total_ns / measure->latency.count;
}

/* Either may be NULL. */
static inline bool same_name(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}
