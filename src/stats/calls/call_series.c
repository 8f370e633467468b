#include "stats/calls/call_series.h"

#include "stats/devices/block_stats.h"

/* Past this many causes in a step, culprits are no longer told apart. */
enum {
    MAX_OPEN_CAUSES = 128
};

struct open_step {
    struct histogram latency;
    uint64_t total_ns;
    uint64_t slowest_ns;
    uint64_t slowest_id;
    VEC(struct step_cause) causes;
};

static int compare_step_causes(const void *a, const void *b)
{
    uint64_t left_ns = ((const struct step_cause *)a)->total_ns;
    uint64_t right_ns = ((const struct step_cause *)b)->total_ns;

    return (left_ns < right_ns) - (left_ns > right_ns);
}

static void close_step(struct call_series *series)
{
    for (unsigned type = 0; type < CALL_TYPE_COUNT; type++) {
        struct open_step *open = &series->open[type];

        if (!open->latency.count)
            continue;

        struct call_step step = {
            .step = series->step,
            .call_type = (uint8_t)type,
            .calls = open->latency.count,
            .total_ns = open->total_ns,
            .p50_ns = histogram_percentile(&open->latency, 50),
            .p99_ns = histogram_percentile(&open->latency, 99),
            .max_ns = open->slowest_ns,
            .slowest_id = open->slowest_id,
        };

        vec_sort(&open->causes, compare_step_causes);
        for (size_t i = 0; i < MIN(open->causes.count, STEP_CAUSES); i++)
            step.causes[i] = open->causes.items[i];
        vec_push(&series->steps, step);
        histogram_free(&open->latency);
        vec_free(&open->causes);
        *open = (struct open_step){0};
    }
}

static void add_cause(struct open_step *open, struct step_cause more)
{
    vec_for_each (cause, &open->causes) {
        if (cause->reason == more.reason && culprits_alike(&cause->culprit, &more.culprit)) {
            cause->total_ns += more.total_ns;
            return;
        }
    }
    if (open->causes.count >= MAX_OPEN_CAUSES && culprit_is_known(&more.culprit))
        add_cause(open, (struct step_cause){more.reason, .total_ns = more.total_ns});
    else
        vec_push(&open->causes, more);
}

static void on_explained(void *context, struct call *call, const struct explanation *explanation)
{
    struct call_series *series = context;
    const struct selection_options *window = selection_options(series->scope.selection);
    uint64_t end_ns = MIN(call->start_ns + explanation->total_ns, window->to_ns - 1);
    uint64_t step = (end_ns - MIN(window->from_ns, end_ns)) / series->step_ns;
    struct open_step *open = &series->open[profile_type_of(call)];

    if (step >= MAX_SERIES_LENGTH) {
        series->cut = true;
        return;
    }
    if (step > series->step) {
        close_step(series);
        series->step = step;
    }
    histogram_add(&open->latency, explanation->total_ns);
    open->total_ns += explanation->total_ns;
    if (explanation->total_ns >= open->slowest_ns) {
        open->slowest_ns = explanation->total_ns;
        open->slowest_id = call->id;
    }
    vec_for_each (cause, &explanation->breakdown.causes)
        add_cause(open, (struct step_cause){cause->reason, cause->culprit, cause->total_ns});
}

void call_series_observe(struct call_series *series, struct profile *profile, uint64_t step_ns)
{
    *series = (struct call_series){step_ns, .scope = profile->scope};
    if (!step_ns)
        return;
    series->open = xcalloc(CALL_TYPE_COUNT, sizeof(*series->open));
    profile_listen(profile, on_explained, series);
}

void call_series_finish(struct call_series *series)
{
    if (series->open)
        close_step(series);
}

void call_series_free(struct call_series *series)
{
    call_series_finish(series);
    free(series->open);
    vec_free(&series->steps);
}
