/* Watches events for what a flight recorder should take a snapshot of. Its memory is bounded. */
#pragma once

#include "event/source.h"

struct trigger_options {
    uint64_t slow_ns; /* for calls and I/Os, ended or not; zero to watch only for I/O errors */
    void *context;

    /* `reason` completes "because ...". */
    void (*fire)(void *context, uint64_t time_ns, const char *reason);
};

struct trigger;

struct trigger *trigger_new(const struct trace_info *info, const struct trigger_options *options);
void trigger_free(struct trigger *trigger);

void trigger_feed(struct trigger *trigger, const struct event_batch *batch);

/* Fires, once each, for what has been open too long at `now_ns`. All earlier events must be fed. */
void trigger_check_open(struct trigger *trigger, uint64_t now_ns);
