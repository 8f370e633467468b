/* Whether an amount per call differs between two traces by more than it varies within each. */
#pragma once

#include "stats/compare/measure.h"

/* An amount in each of a measure's batches, taken per call. */
struct per_call {
    const struct measure *measure;
    const struct batched *amounts;
};

double per_call_mean(struct per_call value);

bool stands_above(struct per_call high, struct per_call low);
