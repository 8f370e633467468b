/* The calls' time by program, user stack, call, reason and culprit. */
#pragma once

#include "stats/calls/profile.h"

struct flame {
    const struct process *process;  /* the first of those with its name */
    const struct user_stack *stack; /* NULL only `with_stackless` */
    const struct reason *reason;
    struct culprit culprit;
    uint8_t call_type;

    uint64_t total_ns;
    uint64_t example_id; /* the call that spent longest in it */
    uint64_t example_ns;

    struct flame *same_stack; /* the collector's own */
};

struct flames {
    bool with_stackless;     /* the calls that have no user stack count too */
    VEC(struct flame *) all; /* the most time first, once finished */
    uint64_t left_out_ns;    /* of those that came when there were too many */

    /* The collector's own */
    struct map by_stack;
};

/* Free it before the model. */
void flames_observe(struct flames *flames, struct profile *profile, bool with_stackless);
void flames_finish(struct flames *flames);
void flames_free(struct flames *flames);
