/* The rows of `top` for devices and processes, from the slow bios and the totals of the others. */
#pragma once

#include "stats/sampler.h"
#include "watch/fact_pool.h"

/* A zeroed one is empty. */
struct meter {
    struct map devices; /* by number */
    struct map threads;
};

void meter_add(struct meter *meter, const struct fact *fact);

/* Needs the sample's times and `quick_ns`. Leaves the meter empty. */
void meter_take(struct meter *meter, const struct model *model, struct sample *sample);

void meter_free(struct meter *meter);
