#include "wording/findings.h"

#include <inttypes.h>

#include "base/text.h"
#include "explain/reasons/families.h"
#include "wording/command_words.h"
#include "wording/verdict.h"

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100 * (double)part / (double)whole : 0;
}

/* Calls */

static void say_who_held_it(struct sentence *out, const struct finding *finding)
{
    const struct waits_finding *waits = &finding->waits;
    const struct cause *cause = &waits->worst->cause;
    struct phrase culprit = phrase_culprit(&finding->culprit);

    if (waits->blame == BLAME_OWN_LIMIT)
        append(out->text, " held by its own limit%s%s", *culprit.text ? " in " : "", culprit.text);
    else if (waits->blame == BLAME_OWN_LOAD)
        append(out->text, " behind its own load");
    else if (finding->culprit.process)
        append(out->text, " behind %s%s", culprit.text,
               waits->several_culprits ? " and others" : "");
    else if (finding->culprit.cgroup)
        append(out->text, " behind the limit of %s", culprit.text);
    else if (finding->culprit.device || finding->culprit.server)
        append(out->text, " waiting for %s", culprit.text);
    else if (cause->reason->stage == STAGE_UNKNOWN)
        append(out->text, " for a reason that the trace does not show");
    else
        append(out->text, " %s%s", cause->reason->stage == STAGE_CPU ? "" : "waiting for ",
               cause->reason->text);
}

static void say_waits(struct sentence *out, const struct report *report,
                      const struct finding *finding)
{
    const struct waits_finding *waits = &finding->waits;
    const struct profile_example *worst = waits->worst;
    const struct process *victim = worst->cause.victim;
    const char *call = name_of(&call_type_names, worst->call_type);

    append(out->text, "%s", waits->several_victims ? victim->comm : phrase_process(victim).text);
    if (finding->kind == FINDING_STUCK_CALLS) {
        append(out->text, " was still stuck in %s at the end,",
               format_counted(waits->calls, "call", "calls").text);
    } else {
        append(out->text, " spent %s%s%s, in %s,", waits->threads > 1 ? "up to " : "",
               format_duration(waits->thread_ns).text, waits->threads > 1 ? " per thread" : "",
               format_counted(waits->calls, "call", "calls").text);
    }
    say_who_held_it(out, finding);
    if (waits->unhindered_ns)
        append(out->text, ", which raised its %s from %s to %s on average", call,
               format_duration(waits->unhindered_ns).text,
               format_duration(waits->hindered_ns).text);
    append(out->text, ". %s %s%s%s, at %s. %s", waits->calls > 1 ? "The worst was" : "That was",
           call, worst->path ? " on " : "", worst->path ? worst->path : "",
           format_duration(worst->call_ns).text,
           cause_verdict(report->scope.model, &worst->cause, worst->cause.total_ns, worst->pending)
               .text);
}

static void say_failed_calls(struct sentence *out, const struct failed_calls *failed)
{
    append(out->text, "%s%s failed because of the storage. The first was %s by %s, with %s.",
           out->text[0] ? " " : "", format_counted(failed->count, "call", "calls").text,
           name_of(&call_type_names, failed->first_type),
           phrase_process(failed->first_process).text, error_name(failed->first_result).text);
}

/* Devices */

static void say_commands(struct sentence *out, const struct command_mishaps *mishaps,
                         const char *what)
{
    const struct driver_command *first = mishaps->first;
    struct short_text name = command_type_name(command_type_of(first));
    struct block_range range = command_range(first);

    append(out->text, "%s %s. The first was %s on %s",
           format_counted(mishaps->count, "command", "commands").text, what,
           name.text[0] ? name.text : "one", first->device->name);
    if (range.is_known)
        append(out->text, ", for %s at LBA %" PRIu64,
               format_counted(range.blocks, "block", "blocks").text, range.lba);
    append(out->text, ".");
}

static void say_io(struct sentence *out, const struct mishap *mishap)
{
    append(out->text, " a %s", name_of(&block_op_names, mishap->op));
    if (mishap->sector != NO_SECTOR && mishap->op != OP_FLUSH)
        append(out->text, " at sector %" PRIu64, mishap->sector);
}

static void say_stuck_ios(struct sentence *out, const struct device_stats *device)
{
    const struct mishap *pending = &device->pending;

    append(out->text, "%s had not finished on %s when the trace ended. The oldest,",
           format_counted(pending->count, "I/O", "I/Os").text, device->device->name);
    say_io(out, pending);
    append(out->text, ", had waited %s and ", format_duration(pending->age_ns).text);
    if (pending->throttle)
        append(out->text, "was held back%s%s by %s.", pending->cgroup ? " in " : "",
               phrase_cgroup(pending->cgroup).text, pending->throttle->text);
    else
        append(out->text, "%s.", pending->issued ? "was on the device" : "had not been issued");
}

static void say_failed_ios(struct sentence *out, const struct device_stats *device)
{
    append(out->text, "%s failed on %s. The first was",
           format_counted(device->failed.count, "I/O", "I/Os").text, device->device->name);
    say_io(out, &device->failed);
    append(out->text, ", with %s.", error_name(device->failed.error).text);
}

static void say_busy(struct sentence *out, const struct report *report,
                     const struct finding *finding)
{
    const struct busy_finding *busy = &finding->busy;
    const struct process *process = finding->culprit.process;
    const char *cgroup = process->cgroup ? process->cgroup->path : NULL;

    append(out->text, "%s is %.0f%% busy, %.0f%% of it for ", busy->device->name,
           MIN(percent(busy->device_load.busy_ns, busy->active_ns), 100),
           percent(busy->load.busy_ns, busy->device_load.busy_ns));
    if (cgroup && cgroup[1] && busy->has_cgroup_to_itself)
        append(out->text, "%s, whose %s", phrase_cgroup(process->cgroup).text,
               phrase_process(process).text);
    else
        append(out->text, "%s, which", phrase_process(process).text);
    append(out->text, " moves %.0f%% of the data",
           percent(busy->load.read_bytes + busy->load.write_bytes,
                   busy->device_load.read_bytes + busy->device_load.write_bytes));
    if (busy->active_ns < report->duration_ns - report->duration_ns / 10)
        append(out->text, ", in the %s for which that ran", format_duration(busy->active_ns).text);
    append(out->text, ".");
}

static void say_flush_outliers(struct sentence *out, const struct device_overlap *device)
{
    struct overlap_counts counts = device_overlap_count(device);
    double all_percent = percent(device->overlapping.count, device->all.count);

    append(out->text,
           "On %s, slow I/O coincides with cache flushes: %.0f%% of the %s reads and writes that "
           "took %s or more overlapped one, against %.*f%% of all %s.",
           device->device->name, percent(counts.slow_overlapping, counts.slow),
           format_count(counts.slow).text, format_duration(counts.slow_from_ns).text,
           all_percent < 1 ? 2 : 0, all_percent, format_count(device->all.count).text);
}

static void say_latency(struct sentence *out, const struct device_stats *device)
{
    const struct histogram *total = &device->intervals[device_stats_widest_interval(device)];
    const struct histogram *on_device = &device->intervals[INTERVAL_D2C];

    append(out->text, "On %s, half of the I/O took up to %s, 99%% up to %s, and the slowest %s.",
           device->device->name, format_duration(histogram_percentile(&device->latency, 50)).text,
           format_duration(histogram_percentile(&device->latency, 99)).text,
           format_duration(device->latency.max).text);
    if (total == on_device || !on_device->count || !histogram_mean(total))
        return;

    double share = MIN(percent(histogram_mean(on_device), histogram_mean(total)), 100);

    append(out->text, " On average, %.0f%% of a read's or write's time went %s.",
           MAX(share, 100 - share),
           share >= 50 ? "on the device" : "in the queue, before the device saw the I/O");
}

/* The trace as a whole */

static void say_amplification(struct sentence *out, const struct amplification *written)
{
    append(out->text,
           "Writing %s put %s on the disks, %.1f times as much: %s of data, %s of journal, %s of "
           "metadata and %s of RAID copies.",
           format_size(written->asked_bytes + written->unasked_bytes).text,
           format_size(written->disk_bytes).text, amplification_factor(written),
           format_size(written->data_bytes).text, format_size(written->journal_bytes).text,
           format_size(written->metadata_bytes).text, format_size(written->copy_bytes).text);
}

static void say_losses(struct sentence *out, const struct audit *audit)
{
    const struct loss *largest = NULL;

    vec_for_each (loss, &audit->losses)
        if (!largest || loss->count > largest->count)
            largest = loss;
    append(
        out->text, "The totals may be too low: %s%s.",
        largest
            ? phrase_loss(largest->reason, largest->count, largest->what ? largest->what : "").text
            : "the trace is cut short",
        audit->losses.count > 1 ? ", among other losses" : "");
}

struct sentence finding_text(const struct report *report, const struct finding *finding)
{
    struct sentence out = {""};

    switch (finding->kind) {
    case FINDING_STUCK_CALLS:
    case FINDING_WAITS:
        say_waits(&out, report, finding);
        break;
    case FINDING_MEDIUM_ERROR:
        say_commands(&out, &report->commands.bad_medium, "met a medium error");
        break;
    case FINDING_TIMEOUT:
        say_commands(&out, &report->commands.timed_out, "timed out");
        break;
    case FINDING_STUCK_IO:
        say_stuck_ios(&out, finding->device);
        break;
    case FINDING_FAILED_IO:
        say_failed_ios(&out, finding->device);
        break;
    case FINDING_BUSY:
        say_busy(&out, report, finding);
        break;
    case FINDING_FLUSH_OUTLIERS:
        say_flush_outliers(&out, finding->overlap);
        break;
    case FINDING_LATENCY:
        say_latency(&out, finding->device);
        break;
    case FINDING_AMPLIFICATION:
        say_amplification(&out, &report->usage.amplification);
        break;
    case FINDING_LOST:
        say_losses(&out, model_audit(report->scope.model));
        break;
    case FINDING_FAILED_CALLS:
        break;
    }
    if (finding->failed_calls)
        say_failed_calls(&out, &report->calls.failed);
    return out;
}

static struct sentence stuck_io_advice(const struct finding *finding)
{
    const struct reason *throttle = finding->device->pending.throttle;

    if (!throttle)
        return (struct sentence){
            "Look for timeouts in the kernel log, and for a suspended dm device."};
    return cause_advice(
        &(struct cause){throttle, finding->device->device, .culprit = finding->culprit,
                        .advice = throttle->advice ? throttle->advice->text : NULL});
}

struct sentence finding_advice(const struct finding *finding)
{
    struct sentence out = {""};

    switch (finding->kind) {
    case FINDING_STUCK_CALLS:
    case FINDING_WAITS:
        return cause_advice(&finding->waits.worst->cause);
    case FINDING_MEDIUM_ERROR:
    case FINDING_TIMEOUT:
        append(
            out.text, "%s",
            (finding->kind == FINDING_TIMEOUT ? device_timeout : device_medium_error).advice->text);
        return out;
    case FINDING_STUCK_IO:
        return stuck_io_advice(finding);
    case FINDING_FAILED_IO:
        return (struct sentence){"The kernel log and the drive's SMART data may say why."};
    case FINDING_FLUSH_OUTLIERS:
        return (struct sentence){"'iotrail flushes' shows who asks for them."};
    default:
        return out;
    }
}

const char *finding_kind_name(const struct finding *finding)
{
    static const char *const names[] = {
        [FINDING_STUCK_CALLS] = "pending", [FINDING_MEDIUM_ERROR] = "medium_error",
        [FINDING_TIMEOUT] = "timeout",     [FINDING_STUCK_IO] = "pending",
        [FINDING_FAILED_IO] = "errors",    [FINDING_FAILED_CALLS] = "errors",
        [FINDING_BUSY] = "busy",           [FINDING_FLUSH_OUTLIERS] = "flush_outliers",
        [FINDING_LATENCY] = "latency",     [FINDING_AMPLIFICATION] = "amplification",
        [FINDING_LOST] = "lost",
    };

    if (finding->kind == FINDING_WAITS)
        return name_of(&stage_names, finding->waits.worst->cause.reason->stage);
    return names[finding->kind];
}
