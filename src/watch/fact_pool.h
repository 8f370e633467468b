/* The facts of the last few seconds and of every stall that still lasts, in bounded memory. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "event/facts.h"
#include "model/entities.h"

enum fact_form {
    HOLDS_SLEEP,
    HOLDS_BIO,
    HOLDS_EVENT, /* totals, and others that the model takes as they are */
};

/* Its times are the trace's. */
struct fact {
    struct span span;
    uint32_t thread;
    uint16_t cpu;
    uint8_t form; /* enum fact_form */
    bool is_pending;
    char *text; /* the stack of a sleep, or the name of a dm device; or NULL */
    union {
        struct sleep_fact sleep;
        struct bio_fact bio;
        struct event event;
    };
};

typedef VEC(struct fact) facts;

/* Set the limit, and zero the rest. */
struct fact_pool {
    size_t limit_bytes;
    facts ended;                  /* in the order of their ends */
    facts pending;                /* as of the latest round */
    uint64_t incomplete_until_ns; /* facts from before this may be missing */

    /* The pool's own */
    size_t bytes;
    uint64_t last_dm_request;
    struct map next_stacks; /* by thread */
};

/* Returns what it made of the event, until the next one; or NULL. */
const struct fact *fact_pool_add(struct fact_pool *pool, const struct event *event);

/* After a round has been dealt with. The next one sends again what is still pending. */
void fact_pool_trim(struct fact_pool *pool, uint64_t before_ns);

void fact_pool_free(struct fact_pool *pool);

/* The same for all sleeps of a call, and for a bio while it is pending and once it has ended. */
uint64_t fact_key(const struct fact *fact);

/* A bio as a total of one, or a total as it is. False for any other fact. */
bool fact_as_load(const struct fact *fact, struct event *event);

/* Of its call so far, with the sleeps that were too short to send; or the bio's length. */
static inline uint64_t fact_waited_ns(const struct fact *fact)
{
    return fact->form == HOLDS_SLEEP ? fact->sleep.waited_ns : span_ns(fact->span);
}
