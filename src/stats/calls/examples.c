#include "stats/calls/examples.h"

enum {
    MAX_KEPT = 512
};

static struct kept_example *place_for(struct examples *examples, const struct cause *cause)
{
    struct kept_example *shortest = examples->kept.items;

    vec_for_each (kept, &examples->kept) {
        if (kept->reason == cause->reason && culprits_equal(&kept->culprit, &cause->culprit))
            return kept;
        shortest = kept->ns < shortest->ns ? kept : shortest;
    }
    if (examples->kept.count == MAX_KEPT)
        return shortest;
    vec_push(&examples->kept, (struct kept_example){0});
    return &examples->kept.items[examples->kept.count - 1];
}

static void on_worst(void *context, struct call *call, const struct cause *cause)
{
    struct examples *examples = context;
    struct kept_example *kept = place_for(examples, cause);

    if (cause->total_ns <= kept->ns)
        return;
    slow_call_release(kept->slow);
    *kept = (struct kept_example){cause->reason, cause->culprit, cause->total_ns,
                                  slow_call_new(examples->model, call)};
}

void examples_observe(struct examples *examples, struct profile *profile)
{
    *examples = (struct examples){profile->scope.model};
    profile->on_worst = on_worst;
    profile->worst_context = examples;
}

void examples_free(struct examples *examples)
{
    vec_for_each (kept, &examples->kept)
        slow_call_release(kept->slow);
    vec_free(&examples->kept);
}
