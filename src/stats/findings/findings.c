#include "stats/findings/findings.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "explain/phrases.h"
#include "select/soundness.h"
#include "stats/report.h"

#define NOTABLE_AMPLIFICATION 3.0
#define NOTABLE_DISK_BYTES MIB

enum {
    MAX_DEVICES_NAMED = 3 /* in findings of one kind */
};

struct finding *finding_add(finding_list *findings, const char *kind, const char *format, ...)
{
    va_list arguments;

    if (!vec_push(findings, (struct finding){kind}))
        return NULL;

    struct finding *finding = &findings->items[findings->count - 1];

    va_start(arguments, format);
    vsnprintf(finding->text, sizeof(finding->text), format, arguments);
    va_end(arguments);
    return finding;
}

void finding_append(struct finding *finding, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    text_vappend(finding->text, sizeof(finding->text), format, arguments);
    va_end(arguments);
}

static void point_to_mishap(struct finding *finding, const struct device_stats *device,
                            const struct mishap *mishap)
{
    finding_append(finding, " a %s", name_of(&block_op_names, mishap->op));
    if (mishap->sector != NO_SECTOR && mishap->op != OP_FLUSH)
        finding_append(finding, " at sector %" PRIu64, mishap->sector);
    finding->culprit.device = device->device;
    finding->calls[0] = mishap->call_id;
    finding->call_count = mishap->call_id != 0;
}

static bool report_stuck_ios(const struct device_stats *device, finding_list *findings)
{
    const struct mishap *pending = &device->pending;
    struct finding *finding = finding_add(
        findings, "pending", "%s had not finished on %s when the trace ended. The oldest,",
        phrase_count(pending->count, "I/O", "I/Os").text, device->device->name);

    if (!finding)
        return false;
    point_to_mishap(finding, device, pending);
    finding_append(finding, ", had waited %s and %s.", format_duration(pending->age_ns).text,
                   pending->issued ? "was on the device" : "had not been issued");
    finding->advice = "Look for timeouts in the kernel log, and for a suspended dm device.";
    return true;
}

static bool report_failed_ios(const struct device_stats *device, finding_list *findings)
{
    const struct mishap *failed = &device->failed;
    struct finding *finding =
        finding_add(findings, "errors", "%s failed on %s. The first was",
                    phrase_count(failed->count, "I/O", "I/Os").text, device->device->name);

    if (!finding)
        return false;
    point_to_mishap(finding, device, failed);
    finding_append(finding, ", with %s.", error_name(failed->error).text);
    finding->advice = "The kernel log and the drive's SMART data may say why.";
    return true;
}

/* Without completions everything looks unfinished, and another tool may have left them out. */
static bool is_stuck(const struct report *report, const struct device_stats *device)
{
    if (device->pending.age_ns < STUCK_NS || !report_has_action(report, 'C'))
        return false;
    return !model_info(report->scope.model)->links_inferred ||
           device_stats_total(device).completed.count;
}

static bool find_device_trouble(const struct report *report, finding_list *findings)
{
    unsigned stuck = 0;
    unsigned failing = 0;

    vec_for_each (record, &report->block.devices.records) {
        const struct device_stats *device = *record;

        if (is_stuck(report, device) && stuck++ < MAX_DEVICES_NAMED &&
            !report_stuck_ios(device, findings))
            return false;
        if (device->failed.count && failing++ < MAX_DEVICES_NAMED &&
            !report_failed_ios(device, findings))
            return false;
    }
    return true;
}

static bool find_failed_calls(const struct report *report, finding_list *findings)
{
    const struct failed_calls *failed = &report->calls.failed;

    if (!failed->count)
        return true;

    struct finding *finding = finding_add(
        findings, "errors", "%s failed because of the storage. The first was %s by %s, with %s.",
        phrase_count(failed->count, "call", "calls").text,
        name_of(&call_type_names, failed->first_type), phrase_process(failed->first_process).text,
        error_name(failed->first_result).text);

    if (!finding)
        return false;
    finding->call_count = MIN(failed->count, MAX_EXAMPLE_CALLS);
    memcpy(finding->calls, failed->ids, sizeof(failed->ids));
    return true;
}

static const struct histogram *latency_of(const struct device_stats *device)
{
    return &device->intervals[device_stats_widest_interval(device)];
}

static void append_queue_share(struct finding *finding, const struct device_stats *device)
{
    const struct histogram *total = latency_of(device);
    const struct histogram *on_device = &device->intervals[INTERVAL_D2C];

    if (total == on_device || !on_device->count || !histogram_mean(total))
        return;

    double share = MIN((double)histogram_mean(on_device) / (double)histogram_mean(total), 1);

    finding_append(finding, " On average, %.0f%% of that time went %s.",
                   100 * MAX(share, 1 - share),
                   share >= 0.5 ? "on the device" : "in the queue, before the device saw the I/O");
}

/* Where no call speaks for the I/O, the device that was waited for the most does. */
static bool find_slowest_device(const struct report *report, finding_list *findings)
{
    const struct device_stats *slowest = NULL;

    vec_for_each (device, &report->block.devices.records)
        if (latency_of(*device)->count &&
            (!slowest || latency_of(*device)->sum > latency_of(slowest)->sum))
            slowest = *device;
    if (!slowest || report->calls.slow_count)
        return true;

    const struct histogram *latency = latency_of(slowest);
    struct finding *finding =
        finding_add(findings, "latency",
                    "On %s, half of the I/O took up to %s, 99%% up to %s, and the slowest %s.",
                    slowest->device->name, format_duration(histogram_percentile(latency, 50)).text,
                    format_duration(histogram_percentile(latency, 99)).text,
                    format_duration(latency->max).text);

    if (finding)
        append_queue_share(finding, slowest);
    return finding;
}

static bool find_amplification(const struct report *report, finding_list *findings)
{
    const struct amplification *written = &report->usage.amplification;
    double factor = amplification_factor(written);

    if (!(factor >= NOTABLE_AMPLIFICATION) || written->disk_bytes < NOTABLE_DISK_BYTES)
        return true;

    struct finding *finding = finding_add(
        findings, "amplification",
        "Writing %s put %s on the disks, %.1f times as much: %s of data, %s of journal, %s of "
        "metadata and %s of RAID copies.",
        format_size(written->asked_bytes + written->unasked_bytes).text,
        format_size(written->disk_bytes).text, factor, format_size(written->data_bytes).text,
        format_size(written->journal_bytes).text, format_size(written->metadata_bytes).text,
        format_size(written->copy_bytes).text);

    if (finding && written->copy_bytes < written->disk_bytes / 2)
        finding->advice = "Write more between syncs, and use fdatasync on preallocated files.";
    return finding;
}

static bool find_losses(const struct report *report, finding_list *findings)
{
    const struct audit *audit = model_audit(report->scope.model);
    const struct loss *largest = NULL;

    if (trace_is_complete(report->scope.model))
        return true;
    vec_for_each (loss, &audit->losses)
        if (!largest || loss->count > largest->count)
            largest = loss;
    return finding_add(
        findings, "lost", "The totals may be too low: %s%s.",
        largest
            ? phrase_loss(largest->reason, largest->count, largest->what ? largest->what : "").text
            : "the trace is cut short",
        audit->losses.count > 1 ? ", among other losses" : "");
}

bool findings_gather(const struct report *report, finding_list *findings)
{
    static bool (*const finders[])(const struct report *, finding_list *) = {
        find_stuck_calls,    find_command_trouble, find_device_trouble,
        find_failed_calls,   find_slow_calls,      find_flush_outliers,
        find_slowest_device, find_amplification,   find_losses,
    };

    for (size_t i = 0; i < ARRAY_SIZE(finders); i++)
        if (!finders[i](report, findings))
            return false;
    return true;
}
