/* Everything that `report` says about a trace, as data for any printer. */
#pragma once

#include "stats/calls/call_series.h"
#include "stats/calls/call_stats.h"
#include "stats/devices/block_stats.h"
#include "stats/devices/command_stats.h"
#include "stats/devices/device_users.h"
#include "stats/devices/flush_overlap.h"
#include "stats/findings/finding.h"
#include "stats/system/interrupts.h"
#include "stats/usage.h"

struct report {
    struct scope scope;
    struct block_stats block;
    struct usage usage;
    struct device_users users;
    struct call_stats calls;
    struct profile profile;
    struct call_series call_series;
    struct command_stats commands;
    struct flush_overlap flushes;
    struct task_times tasks;
    struct interrupts interrupts;

    /* Set by report_finish() */
    uint64_t start_ns; /* of the selected window */
    uint64_t duration_ns;
    uint32_t actions; /* the ACTION_BITs that the counts can speak for */

    finding_list findings; /* set by findings_gather() */
};

/* Observes the model. `step_ns` is that of the series, or zero. */
struct report *report_new(struct scope scope, uint64_t step_ns);

/* After model_finish(). `actions` are those that the model was fed. */
void report_finish(struct report *report, uint32_t actions);
void report_free(struct report *report);

static inline bool report_has_action(const struct report *report, char letter)
{
    return report->actions & ACTION_BIT(letter);
}
