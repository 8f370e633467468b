/* Feeds a model in intervals of trace time, and stops between them. */
#pragma once

#include "model/model.h"

enum {
    FEED_ENOUGH = 1
};

/* Set the first four. Each callback returns zero, a negative errno or FEED_ENOUGH. */
struct interval_feed {
    uint64_t length_ns; /* a stretch of several without an event is one interval */
    void *context;
    int (*on_end)(void *context); /* the model's present is the interval's end */
    int (*on_idle)(void *context);

    struct model *model;
    uint64_t began_ns;
    uint64_t end_ns;
    uint64_t limit_ns;
};

void interval_feed_start(struct interval_feed *feed, struct model *model, uint64_t from_ns,
                         uint64_t to_ns);

/* These three pass on what a callback returned. */
int interval_feed_add(struct interval_feed *feed, const struct event_batch *batch);

/* Every event before `time_ns` has been fed. */
int interval_feed_catch_up(struct interval_feed *feed, uint64_t time_ns);

/* Ends the last interval, which may be short. */
int interval_feed_finish(struct interval_feed *feed);
