#include "explain/breakdown.h"

/* A search that went further would take time with the square of a call's length. */
enum {
    LATEST_CAUSES_SEARCHED = 64
};

void breakdown_begin(struct breakdown *breakdown, const struct thread *thread,
                     const struct process *victim)
{
    vec_for_each (cause, &breakdown->causes)
        if (cause->next)
            cause_free_chain(cause);
    breakdown->segments.count = breakdown->causes.count = 0;
    breakdown->thread = thread;
    breakdown->victim = victim;
    breakdown->total_ns = 0;
    breakdown->inferred = false;
}

static bool is_about_another(const struct reason *reason)
{
    return reason->follow != FOLLOW_NOTHING ? reason->follow != FOLLOW_LOG
                                            : reason->stage == STAGE_RUNQUEUE;
}

void breakdown_append(struct breakdown *breakdown, const struct segment *segment,
                      const struct wait *wait, const struct thread *other)
{
    const struct bio *bio = segment->bio;
    struct segment added = *segment;
    size_t count = breakdown->causes.count;

    if (bio && (bio->inferred || bio->spans_gap))
        added.basis = MAX(added.basis, BASIS_TIMING);
    if (added.reason->stage == STAGE_UNKNOWN)
        added.basis = BASIS_NONE;
    breakdown->inferred |= added.basis == BASIS_TIMING;
    for (size_t i = count; i-- > 0 && count - i <= LATEST_CAUSES_SEARCHED;) {
        struct cause *cause = &breakdown->causes.items[i];

        if (cause->reason == added.reason && cause->device == (bio ? bio->device : NULL) &&
            (cause->other == other || !is_about_another(cause->reason))) {
            breakdown_add_to(breakdown, cause, added, wait, other);
            return;
        }
    }
    breakdown_add_first(breakdown, added, wait, other);
}

enum stage breakdown_stages(const struct breakdown *breakdown, uint64_t stages[STAGE_COUNT])
{
    enum stage largest = STAGE_CPU;

    memset(stages, 0, STAGE_COUNT * sizeof(*stages));
    vec_for_each (cause, &breakdown->causes) {
        enum stage stage = cause->reason->stage;

        stages[stage] += cause->total_ns;
        if (stages[stage] > stages[largest])
            largest = stage;
    }
    return largest;
}

void breakdown_free(struct breakdown *breakdown)
{
    breakdown_begin(breakdown, NULL, NULL);
    vec_free(&breakdown->segments);
    vec_free(&breakdown->causes);
}
