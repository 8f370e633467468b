#include "watch/verdicts.h"

#include "explain/blame.h"
#include "explain/reasons/families.h"

struct explanation *verdicts_explain(struct verdicts *verdicts, const struct model *model,
                                     struct call *call)
{
    if (!verdicts->has_explainer)
        explainer_init(&verdicts->explainer, model);
    verdicts->has_explainer = true;
    explain_call(&verdicts->explainer, call);
    return &verdicts->explainer.result;
}

/* Short sleeps are not sent, so what lies between the long ones need not be time on a CPU. */
static bool is_unseen(const struct cause *cause)
{
    return cause->reason == &cpu_kernel || cause->reason == &unknown_not_recorded ||
           cause->reason == &unknown_open;
}

static void forget_unseen_links(struct cause *cause)
{
    for (; cause->next; cause = cause->next) {
        if (is_unseen(cause->next)) {
            cause_free_chain(cause);
            return;
        }
    }
}

/* Makes the main cause that of the largest wait. Returns the time of all the waits. */
static uint64_t choose_among_waits(struct explanation *explanation)
{
    struct breakdown *breakdown = &explanation->breakdown;
    uint64_t seen_ns = 0;

    vec_for_each (cause, &breakdown->causes) {
        if (is_unseen(cause))
            cause->total_ns = 0;
        seen_ns += cause->total_ns;
        forget_unseen_links(cause);
    }
    explanation->stage = breakdown_stages(breakdown, explanation->stages);
    explanation->main = main_cause(breakdown, explanation->stage);
    return seen_ns;
}

static bool slept_for_io(const struct call *call)
{
    const struct thread *thread = call->thread;

    return deque_size(&thread->waits) && (deque_last(&thread->waits).flags & WAIT_IO);
}

/* A thread can also sleep uninterruptibly for a child, a GPU or the network stack's lock. */
static bool is_about_storage(const struct model *model, const struct call *call,
                             const struct cause *cause)
{
    const struct reason *reason = cause->reason;

    if (call->file || cause->bio || cause_chain_end(cause)->bio)
        return true;
    if (model_info(model)->devices_chosen)
        return false;
    if (reason->stage == STAGE_UNKNOWN)
        return slept_for_io(call);
    if (reason->stage == STAGE_LOCK)
        return reason != &lock_kernel && call->type != CALL_UNKNOWN;
    return reason != reason_of_runnable(&(struct wait){.flags = WAIT_CPU_THROTTLED}) &&
           reason->stage != STAGE_RUNQUEUE && reason->stage != STAGE_CPU;
}

bool settle_explanation(const struct call *call, struct explanation *explanation,
                        uint64_t waited_ns, bool lacks_facts)
{
    /* The kernel's threads do direct I/O too, and the watcher may wait for its own output. */
    if (call->thread->process->flags & (TASK_KERNEL | TASK_RECORDER))
        return false;

    uint64_t seen_ns = choose_among_waits(explanation);
    struct cause *main = (struct cause *)explanation->main;

    if (!seen_ns || !is_about_storage(explanation->breakdown.model, call, main))
        return false;
    if (lacks_facts || seen_ns < waited_ns / 2)
        main->basis = MAX(main->basis, BASIS_TIMING);
    return true;
}

static bool are_alike(const struct kept_stall *kept, const struct stall *stall)
{
    const struct cause *cause = stall->explanation->main;

    return kept->stall.is_pending == stall->is_pending &&
           kept->stall.call->type == stall->call->type &&
           kept->copy.main->reason == cause->reason &&
           culprits_alike(&kept->copy.main->culprit, &cause->culprit) &&
           culprits_alike(&(struct culprit){kept->stall.call->thread->process},
                          &(struct culprit){stall->call->thread->process});
}

static void fill(struct kept_stall *verdict, const struct stall *stall, uint64_t count)
{
    verdict->stall = *stall;
    verdict->stall.count = count;
    call_hold(stall->call);
    explanation_copy(&verdict->copy, stall->explanation);
}

static void empty(struct kept_stall *verdict)
{
    explanation_free_copy(&verdict->copy);
    call_release(verdict->stall.call);
}

void verdicts_keep(struct verdicts *verdicts, const struct stall *stall)
{
    vec_for_each (kept, &verdicts->kept) {
        if (!are_alike(kept, stall))
            continue;
        kept->stall.count++;
        if (stall->total_ns > kept->stall.total_ns) {
            empty(kept);
            fill(kept, stall, kept->stall.count);
        }
        return;
    }
    vec_push(&verdicts->kept, (struct kept_stall){0});
    fill(&verdicts->kept.items[verdicts->kept.count - 1], stall, 1);
}

static int compare_starts(const void *a, const void *b)
{
    uint64_t left = ((const struct kept_stall *)a)->stall.start_ns;
    uint64_t right = ((const struct kept_stall *)b)->stall.start_ns;

    return (left > right) - (left < right);
}

void verdicts_sort(struct verdicts *verdicts)
{
    vec_sort(&verdicts->kept, compare_starts);
    vec_for_each (kept, &verdicts->kept)
        kept->stall.explanation = &kept->copy;
}

void verdicts_free(struct verdicts *verdicts)
{
    vec_for_each (kept, &verdicts->kept)
        empty(kept);
    vec_free(&verdicts->kept);
    if (verdicts->has_explainer)
        explainer_free(&verdicts->explainer);
    *verdicts = (struct verdicts){0};
}
