/* A thread's time as segments. Every nanosecond that is added to it is in exactly one. */
#pragma once

#include "explain/cause.h"

struct segment {
    struct span span;
    const struct reason *reason; /* as it was added; its cause's may be finer */
    struct bio *bio;             /* the one that the time passed in or waited for, or NULL */
    uint8_t basis;               /* enum basis */
    uint32_t cause;              /* its index; breakdown_add() sets it */
};

/* Set the model. It keeps its memory from one use to the next. */
struct breakdown {
    const struct model *model;
    const struct thread *thread;
    const struct process *victim;
    VEC(struct segment) segments; /* in no order */
    VEC(struct cause) causes;
    uint64_t total_ns;
    bool inferred;
};

/* Empties it, for this thread's time. */
void breakdown_begin(struct breakdown *breakdown, const struct thread *thread,
                     const struct process *victim);

/* For breakdown_add_wait() alone. */
void breakdown_append(struct breakdown *breakdown, const struct segment *segment,
                      const struct wait *wait, const struct thread *other);

/* `wait` is the one that the segment lies in, and `other` whom it was for. Both may be NULL. */
static inline void breakdown_add_wait(struct breakdown *breakdown, struct segment segment,
                                      const struct wait *wait, const struct thread *other)
{
    if (segment.span.to_ns > segment.span.from_ns)
        breakdown_append(breakdown, &segment, wait, other);
}

static inline void breakdown_add(struct breakdown *breakdown, struct segment segment)
{
    breakdown_add_wait(breakdown, segment, NULL, NULL);
}

/* The stage with the most time; `stages` gets the time of each. */
enum stage breakdown_stages(const struct breakdown *breakdown, uint64_t stages[STAGE_COUNT]);

void breakdown_free(struct breakdown *breakdown);
