/* Explains the stalls of one round, and keeps the longest of those that are alike. */
#pragma once

#include "stats/stall_counts.h"

struct kept_stall {
    struct stall stall;
    struct explanation copy;
};

/* A zeroed one is empty. */
struct verdicts {
    struct explainer explainer;
    bool has_explainer;
    VEC(struct kept_stall) kept;
};

/*
 * Leaves an explanation with what `watch` can have seen. False if the call did not wait for
 * storage. `waited_ns` includes the sleeps that were too short to be sent.
 */
bool settle_explanation(const struct call *call, struct explanation *explanation,
                        uint64_t waited_ns, bool lacks_facts);

/* Every call must be of the same model. The explanation lasts until the next one. */
struct explanation *verdicts_explain(struct verdicts *verdicts, const struct model *model,
                                     struct call *call);

void verdicts_keep(struct verdicts *verdicts, const struct stall *stall);

/* In order of their starts, with their explanations set. */
void verdicts_sort(struct verdicts *verdicts);

/* Before the model. */
void verdicts_free(struct verdicts *verdicts);
