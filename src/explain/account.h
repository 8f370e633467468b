/* Time, charged to reasons. Every nanosecond of a span that is given to it is charged once. */
#pragma once

#include "explain/reasons.h"

struct span {
    uint64_t from_ns;
    uint64_t to_ns;
};

static inline uint64_t span_ns(struct span span)
{
    return span.to_ns > span.from_ns ? span.to_ns - span.from_ns : 0;
}

static inline struct span span_clip(struct span span, uint64_t from_ns, uint64_t to_ns)
{
    return (struct span){MAX(span.from_ns, from_ns), MIN(span.to_ns, to_ns)};
}

struct charge {
    enum reason reason;
    struct span span;
    struct bio *bio;            /* the one that the time passed in, or NULL */
    const struct thread *other; /* who ended the sleep, held the lock or had the CPU, or NULL */
    const struct stack *stack;  /* or NULL */
    uint8_t call_type;          /* of the waiting thread's call, or CALL_UNKNOWN */
};

struct account {
    const struct model *model;
    VEC(struct charge) charges;
    uint64_t stages[STAGE_COUNT];
    uint64_t total_ns;
    bool inferred;
    bool out_of_memory;
};

void account_charge(struct account *account, struct charge charge);
void account_free(struct account *account);

enum stage account_largest_stage(const struct account *account);

/* Charges that agree in reason, device and other thread, taken together. */
struct main_charge {
    struct charge longest; /* of them */
    uint64_t total_ns;
    size_t count;
    struct span hull;
};

/* The largest such group within the stage. Its total is zero if the stage has none. */
struct main_charge account_main_charge(const struct account *account, enum stage stage);
