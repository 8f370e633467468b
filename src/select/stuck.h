/* Calls and bios that have been open for too long. */
#pragma once

#include "model/evidence/gaps.h"
#include "model/model.h"

struct stuck_search {
    uint64_t before_ns; /* those that began before then */
    void *context;
    void (*call)(void *context, struct call *call);
    void (*bio)(void *context, const struct bio *bio);
};

/* One whose end may just have been lost is passed over. */
static inline void stuck_visit(const struct model *model, const struct stuck_search *search)
{
    list_for_each (call, model_open_calls(model), struct call, open)
        if (call->start_ns < search->before_ns && !call_exit_may_be_lost(model, call))
            search->call(search->context, call);
    list_for_each (bio, model_bios_in_flight(model), struct bio, in_flight)
        if (bio->queue_ns < search->before_ns && !bio->spans_gap)
            search->bio(search->context, bio);
}
