/* `top` on a terminal, at the cost of `watch`. */
#pragma once

#include "cli/args/command.h"
#include "stats/sampler.h"

struct light_top_settings {
    uint64_t interval_ns; /* a second or more, as the probes make a round each second */
    enum row_order order;
    struct sampler_options sampler;
};

int light_top_run(struct context *context, const struct light_top_settings *settings);
