/* From where the time went to whose fault that was, following waits from thread to thread. */
#pragma once

#include "explain/breakdown.h"

struct blame_options {
    struct breakdown *scratch; /* one for each link that a chain may have */
    size_t max_links;
    void (*visit)(void *context, const struct breakdown *breakdown); /* each that was looked at */
    void *context;
};

/* Gives every cause its culprit, and each sizeable one its chain. `file` may be NULL. */
void blame_breakdown(struct breakdown *breakdown, const struct file *file,
                     const struct blame_options *options);

/* The same, where no cause has anything to follow. */
static inline void blame_without_following(struct breakdown *breakdown)
{
    vec_for_each (cause, &breakdown->causes)
        if (cause->reason->blame)
            cause->reason->blame(breakdown->model, cause);
}

/* The cause that best stands for a stage, or with STAGE_COUNT for them all. NULL if it has none. */
struct cause *main_cause(const struct breakdown *breakdown, enum stage stage);
