#include "explain/explain.h"

#include "explain/blame.h"
#include "explain/walk/call_walk.h"
#include "explain/walk/plain_call.h"

/* A bio that held the call up for less than this part of it is not worth drawing. */
enum {
    AWAITED_DIVISOR = 4 * MAX_AWAITED
};

void explainer_init(struct explainer *explainer, const struct model *model)
{
    *explainer = (struct explainer){.result.breakdown.model = model};
    for (size_t i = 0; i < MAX_CHAIN; i++)
        explainer->followed[i].model = model;
}

void explainer_free(struct explainer *explainer)
{
    breakdown_free(&explainer->result.breakdown);
    for (size_t i = 0; i < MAX_CHAIN; i++)
        breakdown_free(&explainer->followed[i]);
}

struct call_explanation {
    const struct call *call;
    struct explanation *explanation;
};

static void note_breakdown(void *context, const struct breakdown *breakdown)
{
    const struct call_explanation *of = context;
    struct explanation *explanation = of->explanation;

    explanation->inferred |= breakdown->inferred;
    vec_for_each (segment, &breakdown->segments) {
        struct bio *top = segment->bio ? segment->bio->root : NULL;
        size_t i = 0;

        if (!top || top->call_id == of->call->id ||
            span_ns(segment->span) * AWAITED_DIVISOR < explanation->total_ns)
            continue;
        while (i < explanation->awaited_count && explanation->awaited[i] != top)
            i++;
        if (i == explanation->awaited_count && i < MAX_AWAITED)
            explanation->awaited[explanation->awaited_count++] = top;
    }
}

const struct explanation *explain_call(struct explainer *explainer, const struct call *call)
{
    struct explanation *explanation = &explainer->result;
    struct breakdown *breakdown = &explanation->breakdown;
    bool is_plain = !explainer->walks_fully && walk_plain_call(breakdown, call);

    if (!is_plain)
        walk_call(breakdown, call);
    explanation->total_ns = breakdown->total_ns;
    explanation->inferred = call->inferred;
    explanation->awaited_count = 0;
    if (is_plain)
        blame_without_following(breakdown);
    else
        blame_breakdown(breakdown, call->file,
                        &(struct blame_options){explainer->followed, MAX_CHAIN, note_breakdown,
                                                &(struct call_explanation){call, explanation}});
    explanation->stage = breakdown_stages(breakdown, explanation->stages);
    explanation->main = main_cause(breakdown, explanation->stage);
    return explanation;
}

static int compare_starts(const void *a, const void *b)
{
    uint64_t left = ((const struct segment *)a)->span.from_ns;
    uint64_t right = ((const struct segment *)b)->span.from_ns;

    return (left > right) - (left < right);
}

/* In order, with neighbours that say the same joined. Their bios are not held, so they go. */
static void copy_segments(struct breakdown *copy, const struct breakdown *breakdown)
{
    struct segment *last = NULL;

    vec_for_each (segment, &breakdown->segments)
        vec_push(&copy->segments, *segment);
    vec_sort(&copy->segments, compare_starts);
    vec_for_each (segment, &copy->segments) {
        if (last && last->cause == segment->cause && last->basis == segment->basis) {
            last->span.to_ns = segment->span.to_ns;
            continue;
        }
        last = last ? last + 1 : segment;
        *last = *segment;
        last->bio = NULL;
    }
    copy->segments.count = last ? (size_t)(last - copy->segments.items) + 1 : 0;
}

void explanation_copy(struct explanation *copy, const struct explanation *explanation)
{
    const struct breakdown *breakdown = &explanation->breakdown;

    *copy = *explanation;
    copy->breakdown = (struct breakdown){breakdown->model, breakdown->thread, breakdown->victim,
                                         .total_ns = breakdown->total_ns};
    copy_segments(&copy->breakdown, breakdown);
    vec_reserve(&copy->breakdown.causes, breakdown->causes.count);
    vec_for_each (cause, &breakdown->causes) {
        struct cause *its_copy = &copy->breakdown.causes.items[copy->breakdown.causes.count++];

        cause_copy(breakdown->model, its_copy, cause);
        if (cause == explanation->main)
            copy->main = its_copy;
    }
    for (size_t i = 0; i < copy->awaited_count; i++)
        bio_hold(copy->awaited[i]);
}

void explanation_free_copy(struct explanation *copy)
{
    vec_for_each (cause, &copy->breakdown.causes)
        cause_free_copy(cause);
    breakdown_free(&copy->breakdown);
    while (copy->awaited_count)
        bio_release(copy->awaited[--copy->awaited_count]);
}

struct culprit explanation_culprit(const struct explanation *explanation)
{
    return explanation->main ? explanation->main->culprit : (struct culprit){0};
}

bool explanation_has_cycle(const struct explanation *explanation)
{
    return explanation->main && cause_chain_end(explanation->main)->cycle;
}

bool explanation_ends_in_storage(const struct explanation *explanation, const struct call *call)
{
    const struct cause *cause = cause_past_peers(explanation->main);

    if (!cause || cause == explanation->main || cause->reason->stage == STAGE_CPU ||
        cause->reason->stage == STAGE_RUNQUEUE)
        return false;
    /* An idle reader is pending too, and its peer may well have used the disk meanwhile. */
    if (call->completion == COMPLETION_PENDING && !cause->unfinished)
        return false;
    return cause->bio || cause->reason->stage == STAGE_JOURNAL || cause->in_storage_call;
}

bool peer_wait_is_selected(const struct selection *selection, const struct call *call,
                           const struct explanation *explanation)
{
    if (explanation_has_cycle(explanation))
        return true;
    if (!explanation_ends_in_storage(explanation, call))
        return false;
    for (size_t i = 0; i < explanation->awaited_count; i++)
        if (selection_has_bio_place(selection, explanation->awaited[i]))
            return true;
    return selection_has_call_place(selection, call);
}

static int compare_largest_first(const void *a, const void *b)
{
    const struct cause_total *left = a;
    const struct cause_total *right = b;

    if (left->total_ns != right->total_ns)
        return left->total_ns < right->total_ns ? 1 : -1;
    return (left->largest > right->largest) - (left->largest < right->largest);
}

cause_totals explanation_totals(const struct explanation *explanation, bool by_reason)
{
    cause_totals totals = {0};

    vec_for_each (cause, &explanation->breakdown.causes) {
        size_t i = 0;

        while (i < totals.count &&
               !(culprits_equal(&totals.items[i].largest->culprit, &cause->culprit) &&
                 (!by_reason || totals.items[i].largest->reason == cause->reason)))
            i++;
        if (i == totals.count)
            vec_push(&totals, (struct cause_total){cause});
        if (cause->total_ns > totals.items[i].largest->total_ns)
            totals.items[i].largest = cause;
        totals.items[i].total_ns += cause->total_ns;
    }
    vec_sort(&totals, compare_largest_first);
    return totals;
}
