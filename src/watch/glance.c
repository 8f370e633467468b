#include "watch/glance.h"

#include "watch/verdicts.h"

enum {
    CALL_IDS = 1000000
};

struct glance {
    const struct sampler_options *options;
    struct sample *sample;
    struct map keys; /* the facts of the calls that were kept */
};

static void keep_call(void *context, struct model *model, const struct fact *fact,
                      struct call *call)
{
    struct glance *glance = context;
    struct sample *sample = glance->sample;
    uint64_t waited_ns = fact_waited_ns(fact);
    slow_calls *calls = fact->is_pending ? &sample->stuck : &sample->slowest;

    if (waited_ns < (fact->is_pending ? glance->options->stuck_ns : sample->stall_ns) ||
        fact->span.to_ns + RECENT_NS < sample->to_ns)
        return;
    if (!fact->is_pending && calls->count == glance->options->calls &&
        waited_ns <= calls->items[calls->count - 1]->explanation.total_ns)
        return;

    struct slow_call *slow = slow_call_new(model, call);

    if (!settle_explanation(call, &slow->explanation, waited_ns, false)) {
        slow_call_release(slow);
        return;
    }
    map_put(&glance->keys, (uintptr_t)call, (void *)fact);
    sample->stuck_count += fact->is_pending;
    vec_push(calls, slow);
    vec_sort(calls, compare_slowest_first);
    if (calls->count > glance->options->calls)
        slow_call_release(calls->items[--calls->count]);
}

/* The cursor follows a call by its id, so it must have the same one in the next sample's model. */
static void give_lasting_ids(const struct glance *glance, const slow_calls *calls)
{
    vec_for_each (slow, calls)
        (*slow)->call->id =
            fact_key(map_get(&glance->keys, (uintptr_t)(*slow)->call)) % CALL_IDS + 1;
}

struct retelling glance_take(const struct watcher *watcher, struct meter *meter,
                             const struct sampler_options *options, struct sample *sample)
{
    struct glance glance = {options, sample};
    struct retelling retelling = watcher_retell(watcher, 0, keep_call, &glance);
    struct watch_status status;

    give_lasting_ids(&glance, &sample->stuck);
    give_lasting_ids(&glance, &sample->slowest);
    map_free(&glance.keys);
    meter_take(meter, retelling.model, sample);
    watcher_describe(watcher, &status);
    sample->lost = status.lost;
    return retelling;
}
