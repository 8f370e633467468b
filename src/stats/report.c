#include "stats/report.h"

#include "base/memory.h"

struct report *report_new(struct scope scope, uint64_t step_ns)
{
    struct report *report = xcalloc(1, sizeof(*report));

    report->scope = scope;
    block_stats_observe(&report->block, scope, step_ns);
    device_users_observe(&report->users, scope);
    usage_observe(&report->usage, scope);
    call_stats_observe(&report->calls, scope);
    profile_observe(&report->profile, scope,
                    (struct profile_options){KEYS_DEFAULT, .for_findings = true});
    call_series_observe(&report->call_series, &report->profile, step_ns);
    command_stats_observe(&report->commands, scope);
    flush_overlap_observe(&report->flushes, scope);
    task_times_observe(&report->tasks, scope);
    interrupts_observe(&report->interrupts, scope);
    return report;
}

void report_finish(struct report *report, uint32_t actions)
{
    report->actions = actions;
    report->start_ns = selection_start_ns(report->scope.selection);
    report->duration_ns = selection_end_ns(report->scope.selection) - report->start_ns;
    usage_finish(&report->usage);
    profile_finish(&report->profile);
    call_series_finish(&report->call_series);
    command_stats_finish(&report->commands);
    flush_overlap_finish(&report->flushes);
    task_times_finish(&report->tasks);
    interrupts_finish(&report->interrupts);
    block_stats_finish(&report->block);
}

void report_free(struct report *report)
{
    if (!report)
        return;
    block_stats_free(&report->block);
    usage_free(&report->usage);
    device_users_free(&report->users);
    call_stats_free(&report->calls);
    call_series_free(&report->call_series);
    profile_free(&report->profile);
    command_stats_free(&report->commands);
    flush_overlap_free(&report->flushes);
    task_times_free(&report->tasks);
    interrupts_free(&report->interrupts);
    vec_free(&report->findings);
    free(report);
}
