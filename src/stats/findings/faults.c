#include "stats/findings/faults.h"

#include <errno.h>

enum {
    MAX_DEVICES_NAMED = 3 /* in findings of one kind */
};

static bool is_error(const struct finding *finding)
{
    return finding->kind == FINDING_MEDIUM_ERROR || finding->kind == FINDING_TIMEOUT ||
           finding->kind == FINDING_FAILED_IO;
}

struct finding *fault_beneath(const struct report *report, const struct device *device)
{
    vec_for_each (finding, &report->findings)
        if (is_error(finding) && device_covers(device, finding->culprit.device))
            return finding;
    return NULL;
}

static void add(struct report *report, struct finding finding, uint64_t call_id)
{
    if (call_id)
        example_calls_add(&finding.calls, call_id, UINT64_MAX);
    vec_push(&report->findings, finding);
}

static void add_commands(struct report *report, enum finding_kind kind,
                         const struct command_mishaps *mishaps)
{
    if (mishaps->count)
        add(report, (struct finding){kind, {.device = mishaps->first->device}}, mishaps->call_id);
}

/* Without completions everything looks unfinished, and another tool may have left them out. */
static bool is_stuck(const struct report *report, const struct device_stats *device)
{
    if (device->pending.age_ns < STUCK_NS || !report_has_action(report, 'C'))
        return false;
    return !model_info(report->scope.model)->links_inferred ||
           device_stats_total(device).completed.count;
}

static bool has_failed(const struct report *report UNUSED, const struct device_stats *device)
{
    return device->failed.count;
}

static bool is_lowest_that(const struct report *report, const struct device_stats *device,
                           bool (*test)(const struct report *, const struct device_stats *))
{
    if (!test(report, device))
        return false;
    vec_for_each (record, &report->block.devices.records) {
        const struct device_stats *lower = *record;

        if (lower != device && device_covers(device->device, lower->device) && test(report, lower))
            return false;
    }
    return true;
}

static bool has_stuck_calls(const struct report *report, const struct device *device)
{
    vec_for_each (finding, &report->findings)
        if (finding->kind == FINDING_STUCK_CALLS &&
            cause_chain_end(&finding->waits.worst->cause)->device == device)
            return true;
    return false;
}

static void find_device_faults(struct report *report)
{
    unsigned stuck = 0;
    unsigned failing = 0;

    vec_for_each (record, &report->block.devices.records) {
        const struct device_stats *stats = *record;
        struct culprit culprit = {.device = stats->device};
        struct culprit holder =
            stats->pending.throttle ? (struct culprit){.cgroup = stats->pending.cgroup} : culprit;

        if (is_lowest_that(report, stats, is_stuck) && !has_stuck_calls(report, stats->device) &&
            stuck++ < MAX_DEVICES_NAMED)
            add(report, (struct finding){FINDING_STUCK_IO, holder, .device = stats},
                stats->pending.call_id);
        if (is_lowest_that(report, stats, has_failed) && !fault_beneath(report, stats->device) &&
            failing++ < MAX_DEVICES_NAMED)
            add(report, (struct finding){FINDING_FAILED_IO, culprit, .device = stats},
                stats->failed.call_id);
    }
}

/* Calls that failed with an I/O error go with the first error below them. */
static void find_failed_calls(struct report *report)
{
    const struct failed_calls *failed = &report->calls.failed;
    struct finding *teller = NULL;

    if (!failed->count)
        return;
    vec_for_each (finding, &report->findings)
        if (!teller && is_error(finding) && failed->first_result != -ENOSPC &&
            failed->first_result != -EDQUOT)
            teller = finding;
    if (!teller) {
        add(report, (struct finding){FINDING_FAILED_CALLS}, 0);
        teller = &report->findings.items[report->findings.count - 1];
    }
    teller->failed_calls = true;
    example_calls_merge(&teller->calls, &failed->examples);
}

void find_faults(struct report *report)
{
    add_commands(report, FINDING_MEDIUM_ERROR, &report->commands.bad_medium);
    add_commands(report, FINDING_TIMEOUT, &report->commands.timed_out);
    find_device_faults(report);
    find_failed_calls(report);
}
