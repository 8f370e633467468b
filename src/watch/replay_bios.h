/* The block layer's events, as a recording would have had them, from the facts of bios. */
#pragma once

#include "model/model.h"
#include "watch/fact_pool.h"

/* In the order in which those of one moment are told. */
enum replay_step {
    STEP_NAME,
    STEP_ENTER,
    STEP_QUEUE,
    STEP_ADMIT,
    STEP_JOIN,
    STEP_ISSUE,
    STEP_DATA_DONE,
    STEP_COMPLETE,
    STEP_EVENT,
    STEP_WAIT,
    STEP_EXIT,
};

/* The probes' tokens are used again and again. Here a bio's is this struct's address. */
struct told_bio {
    const struct fact *fact;
    const struct told_bio *parent; /* or NULL */
    bool is_async;
};

/* Set the model, and zero the rest. */
struct bio_teller {
    struct model *model;
    VEC(const struct told_bio *) awaiting_flush;
};

/* NO_TIME if the bio has no such step. */
uint64_t bio_step_time(const struct fact *fact, enum replay_step step);

void tell_bio_step(struct bio_teller *teller, const struct told_bio *told, enum replay_step step);

static inline void tell_event(struct model *model, struct event event)
{
    model_feed(model, &(struct event_batch){&event, 1});
}
