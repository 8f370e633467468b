/* For each reason and culprit of a profile, the call that spent longest in it, explained. */
#pragma once

#include "stats/calls/profile.h"
#include "stats/calls/slowest.h"

struct kept_example {
    const struct reason *reason;
    struct culprit culprit;
    uint64_t ns;
    struct slow_call *slow;
};

/* Past a limit, those with the shortest waits make way. */
struct examples {
    const struct model *model;
    VEC(struct kept_example) kept;
};

/* Free it before the model. */
void examples_observe(struct examples *examples, struct profile *profile);
void examples_free(struct examples *examples);
