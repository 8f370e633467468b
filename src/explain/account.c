#include "explain/account.h"

/* With more groups than this in a stage, those that come late are not candidates. */
enum {
    MAX_GROUPS = 64
};

void account_charge(struct account *account, struct charge charge)
{
    uint64_t ns = span_ns(charge.span);

    if (!ns)
        return;
    account->stages[reason_stage(charge.reason)] += ns;
    account->total_ns += ns;
    account->inferred |= charge.bio && (charge.bio->inferred || charge.bio->spans_gap);
    account->out_of_memory |= !vec_push(&account->charges, charge);
}

void account_free(struct account *account)
{
    vec_free(&account->charges);
}

enum stage account_largest_stage(const struct account *account)
{
    enum stage largest = STAGE_CPU;

    for (enum stage stage = 0; stage < STAGE_COUNT; stage++)
        if (account->stages[stage] > account->stages[largest])
            largest = stage;
    return largest;
}

static bool go_together(const struct charge *a, const struct charge *b)
{
    bool by_other =
        reason_stage(a->reason) == STAGE_RUNQUEUE || reason_stage(a->reason) == STAGE_LOCK;

    if (reason_stage(a->reason) == STAGE_PEER)
        return a->other == b->other;
    return a->reason == b->reason &&
           (a->bio ? a->bio->device : NULL) == (b->bio ? b->bio->device : NULL) &&
           (!by_other ||
            (a->other ? a->other->process : NULL) == (b->other ? b->other->process : NULL));
}

struct main_charge account_main_charge(const struct account *account, enum stage stage)
{
    struct main_charge groups[MAX_GROUPS];
    struct main_charge largest = {0};
    size_t count = 0;

    vec_for_each (charge, &account->charges) {
        struct main_charge *group = groups;

        if (reason_stage(charge->reason) != stage)
            continue;
        while (group < groups + count && !go_together(&group->longest, charge))
            group++;
        if (group == groups + MAX_GROUPS)
            continue;
        if (group == groups + count)
            groups[count++] = (struct main_charge){.longest = *charge, .hull = charge->span};
        if (span_ns(charge->span) > span_ns(group->longest.span))
            group->longest = *charge;
        group->total_ns += span_ns(charge->span);
        group->count++;
        group->hull.from_ns = MIN(group->hull.from_ns, charge->span.from_ns);
        group->hull.to_ns = MAX(group->hull.to_ns, charge->span.to_ns);
        if (group->total_ns > largest.total_ns)
            largest = *group;
    }
    return largest;
}
