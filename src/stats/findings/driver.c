/* Findings about commands and cache flushes. */
#include <inttypes.h>

#include "explain/setbacks.h"
#include "stats/report.h"

static struct finding *add_mishaps(finding_list *findings, const char *kind,
                                   const struct command_mishaps *mishaps, const char *what)
{
    const struct driver_command *first = mishaps->first;
    struct short_text name = command_type_name(command_type_of(first));
    struct block_range range = command_range(first);
    struct finding *finding =
        finding_add(findings, kind, "%s %s. The first was %s on %s",
                    phrase_count(mishaps->count, "command", "commands").text, what,
                    name.text[0] ? name.text : "one", first->device->name);

    if (!finding)
        return NULL;
    if (range.is_known)
        finding_append(finding, ", for %s at LBA %" PRIu64,
                       phrase_count(range.blocks, "block", "blocks").text, range.lba);
    finding_append(finding, ".");
    finding->culprit.device = first->device;
    finding->calls[0] = mishaps->call_id;
    finding->call_count = mishaps->call_id != 0;
    return finding;
}

bool find_command_trouble(const struct report *report, finding_list *findings)
{
    const struct command_stats *commands = &report->commands;
    struct finding *finding;

    if (commands->bad_medium.count) {
        finding =
            add_mishaps(findings, "medium_error", &commands->bad_medium, "met a medium error");
        if (!finding)
            return false;
        finding->advice = setback_advice(SETBACK_MEDIUM);
    }
    if (commands->timed_out.count) {
        finding = add_mishaps(findings, "timeout", &commands->timed_out, "timed out");
        if (!finding)
            return false;
        finding->advice = setback_advice(SETBACK_TIMEOUT);
    }
    return true;
}

static double percent(uint64_t part, uint64_t whole)
{
    return 100 * (double)part / (double)whole;
}

/* One flush shows on every layer of a stack, so only the device with the most is named. */
bool find_flush_outliers(const struct report *report, finding_list *findings)
{
    const struct device_overlap *worst = NULL;
    struct overlap_counts counts = {0};

    vec_for_each (device, &report->flushes.devices.records) {
        struct overlap_counts its = device_overlap_count(*device);

        if (its.coincide && its.slow_overlapping > counts.slow_overlapping) {
            worst = *device;
            counts = its;
        }
    }
    if (!worst)
        return true;

    double all_percent = percent(worst->overlapping.count, worst->all.count);
    struct finding *finding = finding_add(
        findings, "flush_outliers",
        "On %s, slow I/O coincides with cache flushes: %.0f%% of the %s reads and writes that took "
        "%s or more overlapped one, against %.*f%% of all %s.",
        worst->device->name, percent(counts.slow_overlapping, counts.slow),
        format_count(counts.slow).text, format_duration(counts.slow_from_ns).text,
        all_percent < 1 ? 2 : 0, all_percent, format_count(worst->all.count).text);

    if (!finding)
        return false;
    finding->culprit.device = worst->device;
    finding->advice = "'iotrail flushes' shows who asks for them. Have those sync less often, or "
                      "use a device whose cache is protected against power loss.";
    return true;
}
