/* Keeps the slowest calls of a trace, explained, and follows their buffered data to the disk. */
#pragma once

#include "explain/explain.h"
#include "stats/calls/marks.h"

struct slow_call {
    struct call *call;
    struct explanation explanation;
    uint64_t to_block_ns;    /* from its entry until its first bio was queued, or NO_TIME */
    VEC(struct bio *) later; /* those that carried a buffered write's data afterwards */
    uint64_t written_ns;     /* from its entry until the device had all that data, or NO_TIME */
    uint64_t durable_ns;     /* and until the data was past any volatile cache, or NO_TIME */
    VEC(uint64_t) ios;       /* on every layer, of its own and the later bios, ascending */
};

/* Explains a call, which may still be open. */
struct slow_call *slow_call_new(const struct model *model, struct call *call);

/* A held one outlives its place among the slowest. Release it, or NULL, before the model goes. */
struct slow_call *slow_call_hold(struct slow_call *slow);
void slow_call_release(struct slow_call *slow);

/* For sorting pointers to them. */
int compare_slowest_first(const void *a, const void *b);

struct slowest_options {
    const struct selection *selection; /* borrowed */
    size_t top;
    uint64_t min_ns;
    uint64_t only_id; /* zero for any */
    bool with_peers;  /* also waits for other processes that end in storage, or in a cycle */
    const struct marks *spans; /* only the calls within these, unless NULL; borrowed */
};

struct slowest;

/* Observes `model`. Free it before the model. */
struct slowest *slowest_new(struct model *model, const struct slowest_options *options);
void slowest_free(struct slowest *slowest);

/* Slowest first; valid until the model is fed again. */
struct slow_call *const *slowest_calls(struct slowest *slowest, size_t *count);

/* Forgets the calls that were kept. */
void slowest_clear(struct slowest *slowest);

/* How many selected storage calls there were, kept or not. */
uint64_t slowest_calls_seen(const struct slowest *slowest);
