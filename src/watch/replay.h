/*
 * Facts come when a thing has ended, and the model wants events as they happen. So each stall is
 * explained by a new model, which is told the story of the last few seconds in order of time.
 */
#pragma once

#include "model/model.h"
#include "store/bounded/name_table.h"
#include "watch/fact_pool.h"

/* Told of a call as an observer would be, with the last fact of it. */
typedef void call_listener(void *context, struct model *model, const struct fact *fact,
                           struct call *call);

struct replay_request {
    const struct fact_pool *pool;
    const name_events *names;        /* that held from the start */
    const name_events *recent_names; /* of which the settings are told at their own times */
    struct span span;
    uint64_t call_limit_ns; /* as in struct fact_limits */
    uint64_t async_ns;      /* a direct bio this slow, which no thread slept for, is a call too */

    call_listener *on_call;
    void *context;
};

/* A model that has been told a span, and has finished. */
struct retelling {
    struct model *model;
    struct replay *replay;
};

struct retelling replay_run(const struct trace_info *info, const struct replay_request *request);

/* It may be zeroed. */
void retelling_free(struct retelling *retelling);

/* Whether it can be the I/O of an io_uring or aio call. */
static inline bool fact_may_be_async(const struct fact *fact, uint64_t least_ns)
{
    return fact->form == HOLDS_BIO && (fact->bio.block.flags & BLOCK_DIRECT) && fact->thread &&
           span_ns(fact->span) >= least_ns;
}
