/* Where one call's time went, and whose fault that was. All that a view shows is a fold of this. */
#pragma once

#include "explain/breakdown.h"
#include "select/selection.h"

enum {
    MAX_CHAIN = 8,
    MAX_AWAITED = 16,
};

struct explanation {
    struct breakdown breakdown; /* its segments tile the call */
    uint64_t total_ns;
    uint64_t stages[STAGE_COUNT]; /* they add up to total_ns */
    enum stage stage;             /* the largest */
    const struct cause *main;     /* the one within it that the verdict is about; NULL if no time */
    bool inferred;

    /* The others' bios that it waited for longest */
    struct bio *awaited[MAX_AWAITED];
    size_t awaited_count;
};

/* The memory that explaining needs, kept from call to call. */
struct explainer {
    struct explanation result;
    struct breakdown followed[MAX_CHAIN];
    bool walks_fully; /* takes no short path; for testing that path */
};

void explainer_init(struct explainer *explainer, const struct model *model);
void explainer_free(struct explainer *explainer);

/*
 * The evidence is kept only while the call is open, so call this from the observer that is told
 * of its end, or on a call that is still open. Not for a lost call. The result is valid until the
 * next, or until the model is fed again.
 */
const struct explanation *explain_call(struct explainer *explainer, const struct call *call);

/* A copy lasts, has its segments in order of time, and has advice. Free it before the model. */
void explanation_copy(struct explanation *copy, const struct explanation *explanation);
void explanation_free_copy(struct explanation *copy);

static inline const struct cause *segment_cause(const struct explanation *explanation,
                                                const struct segment *segment)
{
    return &explanation->breakdown.causes.items[segment->cause];
}

/* The main cause's; empty if it has none. */
struct culprit explanation_culprit(const struct explanation *explanation);

/* Whether the last link waits for the call's thread, or for an earlier link. */
bool explanation_has_cycle(const struct explanation *explanation);

/* Whether a wait for a peer comes down to storage. */
bool explanation_ends_in_storage(const struct explanation *explanation, const struct call *call);

/* Whether it comes down to a selected device, or is part of a deadlock. An idle reader is neither.
 */
bool peer_wait_is_selected(const struct selection *selection, const struct call *call,
                           const struct explanation *explanation);

/* The time of causes that go together, with the largest of them. */
struct cause_total {
    const struct cause *largest;
    uint64_t total_ns;
};

typedef VEC(struct cause_total) cause_totals;

/* By culprit, and if asked by reason too; the largest first. Free the result. */
cause_totals explanation_totals(const struct explanation *explanation, bool by_reason);
