/* Slow calls for people: stages as bars, the verdict, the chain and what to try. */
#pragma once

#include "output/format/terminal.h"
#include "stats/calls/slow_ios.h"
#include "stats/calls/slowest.h"

enum style stage_group_style(enum stage_group group);

/* Numbered from 1. The same advice is given only once. */
void calls_print(struct writer *out, const struct trace_info *info, struct slow_call *const *calls,
                 size_t count);

/* For a trace without calls. The ranking must be sorted. */
void slow_ios_print(struct writer *out, const struct slow_ios *ios);
