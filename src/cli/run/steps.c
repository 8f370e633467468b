#include "cli/run/steps.h"

/* The next step ends at the last boundary before `next_event_ns`, or else at the first one. */
static void begin_step(struct steps *steps, uint64_t time_ns, uint64_t next_event_ns)
{
    uint64_t quiet_ns = next_event_ns > time_ns ? next_event_ns - time_ns - 1 : 0;
    uint64_t length_ns = MAX(quiet_ns - quiet_ns % steps->length_ns, steps->length_ns);

    steps->began_ns = time_ns;
    steps->end_ns =
        time_ns < steps->limit_ns ? time_ns + MIN(length_ns, steps->limit_ns - time_ns) : NO_TIME;
}

void steps_start(struct steps *steps, struct model *model, uint64_t from_ns, uint64_t to_ns)
{
    steps->model = model;
    steps->limit_ns = to_ns;
    begin_step(steps, from_ns, 0);
}

static int end_steps_before(struct steps *steps, uint64_t time_ns)
{
    int status = 0;

    while (!status && steps->end_ns < time_ns) {
        model_advance(steps->model, steps->end_ns);
        status = steps->on_end(steps->context);
        begin_step(steps, steps->end_ns, time_ns);
    }
    return status;
}

int steps_feed(struct steps *steps, const struct event_batch *batch, struct error *error)
{
    int status = 0;

    for (size_t fed = 0; !status && fed < batch->count;) {
        struct event_batch part = {batch->events + fed};

        status = end_steps_before(steps, part.events[0].time_ns);
        while (fed + part.count < batch->count && part.events[part.count].time_ns <= steps->end_ns)
            part.count++;
        if (!status)
            status = model_feed(steps->model, &part, error);
        fed += part.count;
    }
    return status;
}

int steps_catch_up(struct steps *steps, uint64_t time_ns)
{
    int status = end_steps_before(steps, time_ns);

    return status ? status : steps->on_idle(steps->context);
}

int steps_finish(struct steps *steps)
{
    bool has_rest = steps->began_ns < steps->limit_ns &&
                    model_audit(steps->model)->duration_ns > steps->began_ns;

    return has_rest ? steps->on_end(steps->context) : 0;
}
