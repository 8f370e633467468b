#include "cli/run/interval_feed.h"

/* Intervals without an event are joined: the next one runs to the last boundary before
 * `next_event_ns`. */
static void begin_interval(struct interval_feed *feed, uint64_t time_ns, uint64_t next_event_ns)
{
    uint64_t quiet_ns = next_event_ns > time_ns ? next_event_ns - time_ns - 1 : 0;
    uint64_t length_ns = MAX(quiet_ns - quiet_ns % feed->length_ns, feed->length_ns);

    feed->began_ns = time_ns;
    feed->end_ns =
        time_ns < feed->limit_ns ? time_ns + MIN(length_ns, feed->limit_ns - time_ns) : NO_TIME;
}

void interval_feed_start(struct interval_feed *feed, struct model *model, uint64_t from_ns,
                         uint64_t to_ns)
{
    feed->model = model;
    feed->limit_ns = to_ns;
    begin_interval(feed, from_ns, 0);
}

static int end_intervals_before(struct interval_feed *feed, uint64_t time_ns)
{
    int status = 0;

    while (!status && feed->end_ns < time_ns) {
        model_advance(feed->model, feed->end_ns);
        status = feed->on_end(feed->context);
        begin_interval(feed, feed->end_ns, time_ns);
    }
    return status;
}

int interval_feed_add(struct interval_feed *feed, const struct event_batch *batch)
{
    int status = 0;

    for (size_t fed = 0; !status && fed < batch->count;) {
        struct event_batch part = {batch->events + fed};

        status = end_intervals_before(feed, part.events[0].time_ns);
        while (fed + part.count < batch->count && part.events[part.count].time_ns <= feed->end_ns)
            part.count++;
        if (!status)
            model_feed(feed->model, &part);
        fed += part.count;
    }
    return status;
}

int interval_feed_catch_up(struct interval_feed *feed, uint64_t time_ns)
{
    int status = end_intervals_before(feed, time_ns);

    return status ? status : feed->on_idle(feed->context);
}

int interval_feed_finish(struct interval_feed *feed)
{
    bool has_rest =
        feed->began_ns < feed->limit_ns && model_audit(feed->model)->duration_ns > feed->began_ns;

    return has_rest ? feed->on_end(feed->context) : 0;
}
