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

/* For a segment that is not empty, and whose cause is known. */
static ALWAYS_INLINE void breakdown_add_to(struct breakdown *breakdown, struct cause *cause,
                                           struct segment segment, const struct wait *wait,
                                           const struct thread *other)
{
    uint64_t ns = segment.span.to_ns - segment.span.from_ns;
    bool is_longest = ns > cause->longest_ns;

    segment.cause = (uint32_t)(cause - breakdown->causes.items);
    cause->total_ns += ns;
    cause->count++;
    cause->hull.from_ns = MIN(cause->hull.from_ns, segment.span.from_ns);
    cause->hull.to_ns = MAX(cause->hull.to_ns, segment.span.to_ns);
    if (is_longest) {
        cause->longest_ns = ns;
        cause->other = other;
        cause->bio = segment.bio;
        cause->basis = segment.basis;
    }
    if (is_longest && wait) {
        cause->stack = wait->stack;
        cause->call_file = wait->call_file;
        cause->call_path = wait->call_path;
        cause->call_type = wait->call_type;
        cause->in_storage_call = wait->in_storage_call;
        cause->unfinished = wait->flags & WAIT_UNFINISHED;
    }
    breakdown->total_ns += ns;
    vec_push(&breakdown->segments, segment);
}

/* The same, for one that is the first of its cause. */
static ALWAYS_INLINE struct cause *breakdown_add_first(struct breakdown *breakdown,
                                                       struct segment segment,
                                                       const struct wait *wait,
                                                       const struct thread *other)
{
    /* Copied, as compilers clear a struct of this size with a string instruction, which is slow. */
    vec_push(&breakdown->causes, blank_cause);

    struct cause *cause = &breakdown->causes.items[breakdown->causes.count - 1];

    cause->reason = segment.reason;
    cause->device = segment.bio ? segment.bio->device : NULL;
    cause->thread = breakdown->thread;
    cause->victim = breakdown->victim;
    cause->hull = segment.span;
    cause->total_ns = cause->longest_ns = cause->count = 0;
    breakdown_add_to(breakdown, cause, segment, wait, other);
    return cause;
}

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
