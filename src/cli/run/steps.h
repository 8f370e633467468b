/* Feeds a model in steps of trace time, and stops between them. */
#pragma once

#include "model/model.h"

enum {
    STEPS_ENOUGH = 1
};

/* Set the first four. Each callback returns zero, a negative errno or STEPS_ENOUGH. */
struct steps {
    uint64_t length_ns; /* a stretch of several without an event is one step */
    void *context;
    int (*on_end)(void *context); /* the model's present is the step's end */
    int (*on_idle)(void *context);

    struct model *model;
    uint64_t began_ns;
    uint64_t end_ns;
    uint64_t limit_ns;
};

void steps_start(struct steps *steps, struct model *model, uint64_t from_ns, uint64_t to_ns);

/* These three pass on what a callback returned. */
int steps_feed(struct steps *steps, const struct event_batch *batch, struct error *error);

/* Every event before `time_ns` has been fed. */
int steps_catch_up(struct steps *steps, uint64_t time_ns);

/* Ends the last step, which may be short. */
int steps_finish(struct steps *steps);
