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

static struct cause *cause_for(struct breakdown *breakdown, const struct segment *segment,
                               const struct thread *other)
{
    /* Copied, as compilers clear a struct of this size with a string instruction, which is slow. */
    const struct device *device = segment->bio ? segment->bio->device : NULL;
    size_t count = breakdown->causes.count;

    for (size_t i = count; i-- > 0 && count - i <= LATEST_CAUSES_SEARCHED;) {
        struct cause *cause = &breakdown->causes.items[i];

        if (cause->reason == segment->reason && cause->device == device &&
            (cause->other == other || !is_about_another(cause->reason)))
            return cause;
    }
    vec_push(&breakdown->causes, blank_cause);

    struct cause *cause = &breakdown->causes.items[count];

    cause->reason = segment->reason;
    cause->device = device;
    cause->hull = segment->span;
    cause->thread = breakdown->thread;
    cause->victim = breakdown->victim;
    return cause;
}

void breakdown_append(struct breakdown *breakdown, const struct segment *segment,
                      const struct wait *wait, const struct thread *other)
{
    struct cause *cause = cause_for(breakdown, segment, other);
    uint64_t ns = span_ns(segment->span);
    const struct bio *bio = segment->bio;

    vec_push(&breakdown->segments, *segment);

    struct segment *added = &breakdown->segments.items[breakdown->segments.count - 1];

    added->cause = (uint32_t)(cause - breakdown->causes.items);
    if (bio && (bio->inferred || bio->spans_gap))
        added->basis = MAX(added->basis, BASIS_TIMING);
    if (segment->reason->stage == STAGE_UNKNOWN)
        added->basis = BASIS_NONE;
    breakdown->inferred |= added->basis == BASIS_TIMING;
    breakdown->total_ns += ns;
    cause->total_ns += ns;
    cause->count++;
    cause->hull.from_ns = MIN(cause->hull.from_ns, segment->span.from_ns);
    cause->hull.to_ns = MAX(cause->hull.to_ns, segment->span.to_ns);
    if (ns <= cause->longest_ns)
        return;
    cause->longest_ns = ns;
    cause->other = other;
    cause->bio = segment->bio;
    cause->basis = added->basis;
    if (wait) {
        cause->stack = wait->stack;
        cause->call_file = wait->call_file;
        cause->call_path = wait->call_path;
        cause->call_type = wait->call_type;
        cause->in_storage_call = wait->in_storage_call;
        cause->unfinished = wait->flags & WAIT_UNFINISHED;
    }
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
