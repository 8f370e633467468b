#include "output/metrics/prometheus.h"

#include <inttypes.h>
#include <stdio.h>

#include "event/vocabulary.h"
#include "output/format/escape.h"
#include "output/format/terminal.h"

/* The metric whose samples are being written. */
struct family {
    struct writer *out;
    const struct summary_snapshot *snapshot;
    const char *name;
};

#define for_each_series(item, snapshot)                         \
    for (const struct series *const *item = (snapshot)->series; \
         item && item < (snapshot)->series + (snapshot)->series_count; item++)

static void begin_family(struct family *family, const char *name, const char *type,
                         const char *help)
{
    family->name = name;
    print_line(family->out, "# HELP iotrail_%s %s", name, help);
    print_line(family->out, "# TYPE iotrail_%s %s", name, type);
}

static void write_pair(struct writer *out, const char *name, const char *value)
{
    write_literal(out, name);
    write_literal(out, "=\"");
    write_escaped(out, value, strlen(value), ESCAPE_LABEL);
    write_char(out, '"');
}

static void write_label(struct writer *out, const char *name, const char *value)
{
    write_char(out, ',');
    write_pair(out, name, value);
}

/* These three leave the labels open. */
static void begin_labels(const struct family *family, const char *suffix, const char *name,
                         const char *value)
{
    write_literal(family->out, "iotrail_");
    write_literal(family->out, family->name);
    write_literal(family->out, suffix);
    write_char(family->out, '{');
    write_pair(family->out, name, value);
}

static void begin_device_sample(const struct family *family, const char *suffix, const char *device)
{
    begin_labels(family, suffix, "device", device);
}

static void begin_sample(const struct family *family, const char *suffix,
                         const struct series *series)
{
    begin_device_sample(family, suffix, series->device);
    write_label(family->out, "op", name_of(&block_op_names, series->op));
    if (family->snapshot->by_cgroup)
        write_label(family->out, "cgroup", series->cgroup ? series->cgroup : "other");
}

static void end_sample(struct writer *out, uint64_t value)
{
    write_literal(out, "} ");
    write_unsigned(out, value);
    write_char(out, '\n');
}

static struct short_text format_seconds(uint64_t ns)
{
    struct short_text result;
    int length = snprintf(result.text, sizeof(result.text), "%" PRIu64 ".%09" PRIu64,
                          (uint64_t)(ns / NS_PER_S), (uint64_t)(ns % NS_PER_S));

    while (result.text[length - 1] == '0')
        length--;
    result.text[length - (result.text[length - 1] == '.')] = '\0';
    return result;
}

static struct short_text format_integer(uint64_t value)
{
    struct short_text result;

    snprintf(result.text, sizeof(result.text), "%" PRIu64, value);
    return result;
}

struct scale {
    uint64_t first_limit;
    size_t buckets;
    struct short_text (*format)(uint64_t value);
};

static const struct scale duration_scale = {FIRST_DURATION_US * NS_PER_US, DURATION_BUCKETS,
                                            format_seconds};
static const struct scale size_scale = {FIRST_SIZE_BYTES, SIZE_BUCKETS, format_integer};

static void write_histogram(const struct family *family, const struct series *series,
                            const struct scale *scale, const uint64_t *buckets, uint64_t sum)
{
    uint64_t count = 0;

    for (size_t i = 0; i < scale->buckets; i++) {
        count += buckets[i];
        begin_sample(family, "_bucket", series);
        write_label(family->out, "le",
                    i + 1 < scale->buckets ? scale->format(scale->first_limit << i).text : "+Inf");
        end_sample(family->out, count);
    }
    begin_sample(family, "_sum", series);
    print_line(family->out, "} %s", scale->format(sum).text);
    begin_sample(family, "_count", series);
    end_sample(family->out, count);
}

static void write_durations(const struct family *family, const struct series *series,
                            const struct durations *durations)
{
    write_histogram(family, series, &duration_scale, durations->buckets, durations->sum_ns);
}

static void write_histograms(struct family *family)
{
    const struct summary_snapshot *snapshot = family->snapshot;

    begin_family(family, "request_duration_seconds", "histogram",
                 "Time from a request's creation to its completion, queueing included.");
    for_each_series (series, snapshot)
        write_durations(family, *series, &(*series)->totals.request);
    if (snapshot->device_time) {
        begin_family(family, "device_duration_seconds", "histogram",
                     "Time from a request's first issue to the driver to its completion.");
        for_each_series (series, snapshot)
            write_durations(family, *series, &(*series)->totals.device);
    }
    begin_family(family, "request_size_bytes", "histogram", "Sizes of completed requests.");
    for_each_series (series, snapshot)
        if ((*series)->op != OP_FLUSH)
            write_histogram(family, *series, &size_scale, (*series)->totals.sizes,
                            (*series)->totals.bytes);
}

static uint64_t count_requests(const struct totals *totals)
{
    uint64_t count = 0;

    for (size_t i = 0; i < SIZE_BUCKETS; i++)
        count += totals->sizes[i];
    return count;
}

static void write_counters(struct family *family)
{
    static const struct {
        const char *name;
        size_t offset;
        const char *help;
    } counters[] = {
        {"transferred_bytes_total", offsetof(struct totals, bytes), "Bytes in completed requests."},
        {"errors_total", offsetof(struct totals, errors),
         "Requests that failed, wholly or in part."},
        {"untimed_requests_total", offsetof(struct totals, untimed),
         "Requests without a duration, as the kernel gave them no start time."},
    };

    begin_family(family, "requests_total", "counter", "Completed requests.");
    for_each_series (series, family->snapshot) {
        begin_sample(family, "", *series);
        end_sample(family->out, count_requests(&(*series)->totals));
    }
    for (size_t i = 0; i < ARRAY_SIZE(counters); i++) {
        begin_family(family, counters[i].name, "counter", counters[i].help);
        for_each_series (series, family->snapshot) {
            begin_sample(family, "", *series);
            end_sample(family->out,
                       *(const uint64_t *)((const char *)&(*series)->totals + counters[i].offset));
        }
    }
    begin_family(family, "flushes_total", "counter", "Completed cache flushes.");
    for_each_series (series, family->snapshot) {
        if ((*series)->op == OP_FLUSH) {
            begin_sample(family, "", *series);
            end_sample(family->out, count_requests(&(*series)->totals));
        }
    }
}

static void write_devices(struct family *family)
{
    const struct summary_device *devices = family->snapshot->devices;
    size_t count = family->snapshot->device_count;

    begin_family(family, "requests_in_flight", "gauge", "Requests that the device holds now.");
    for (size_t i = 0; i < count; i++) {
        begin_device_sample(family, "", devices[i].name);
        end_sample(family->out, devices[i].in_flight);
    }
    begin_family(family, "device_info", "gauge", "The devices that are counted.");
    for (size_t i = 0; i < count; i++) {
        begin_device_sample(family, "", devices[i].name);
        print(family->out, ",number=\"%u:%u\"", DEVICE_MAJOR(devices[i].number),
              DEVICE_MINOR(devices[i].number));
        write_label(family->out, "alias", devices[i].alias);
        write_label(family->out, "counts", devices[i].bio_based ? "bios" : "requests");
        end_sample(family->out, 1);
    }
}

static void write_cgroups(struct family *family)
{
    const struct summary_cgroup *cgroups = family->snapshot->cgroups;

    if (!family->snapshot->by_cgroup)
        return;
    begin_family(family, "cgroup_info", "gauge", "The pod, container or unit of a cgroup.");
    for (size_t i = 0; i < family->snapshot->cgroup_count; i++) {
        if (!cgroups[i].name)
            continue;
        begin_labels(family, "", "cgroup", cgroups[i].path);
        write_label(family->out, "name", cgroups[i].name);
        end_sample(family->out, 1);
    }
}

static void write_health(struct family *family)
{
    static const char *const reasons[SUMMARY_LOSS_COUNT] = {
        [SUMMARY_NO_SERIES] = "series_limit",
        [SUMMARY_NO_ROOM] = "table_full",
        [SUMMARY_SKIPPED] = "probe_skipped",
        [SUMMARY_UNMATCHED] = "unmatched",
    };
    const struct summary_snapshot *snapshot = family->snapshot;
    size_t by_cgroup = 0;

    begin_family(family, "lost_total", "counter", "Events that the other metrics lack.");
    for (size_t i = 0; i < SUMMARY_LOSS_COUNT; i++)
        print_line(family->out, "iotrail_lost_total{reason=\"%s\"} %" PRIu64, reasons[i],
                   snapshot->losses[i]);
    for_each_series (series, snapshot)
        by_cgroup += (*series)->cgroup != NULL;
    begin_family(family, "series", "gauge", "Combinations of device, operation and cgroup in use.");
    print_line(family->out, "iotrail_series{by=\"device\"} %zu",
               snapshot->series_count - by_cgroup);
    print_line(family->out, "iotrail_series{by=\"cgroup\"} %zu", by_cgroup);
    begin_family(family, "series_limit", "gauge", "How many there may be of each kind.");
    print_line(family->out, "iotrail_series_limit %zu", snapshot->max_series);
    begin_family(family, "build_info", "gauge", "The release of iotrail.");
    print_line(family->out, "iotrail_build_info{version=\"%s\"} 1", IOTRAIL_VERSION);
}

void prometheus_write(struct writer *out, const struct summary_snapshot *snapshot)
{
    struct family family = {out, snapshot};

    write_histograms(&family);
    write_counters(&family);
    write_devices(&family);
    write_cgroups(&family);
    write_health(&family);
}

static void begin_stall_sample(const struct family *family, const struct stall_series *series)
{
    begin_labels(family, "", "reason", series->reason->id);
    write_label(family->out, "cgroup", series->cgroup);
    write_label(family->out, "culprit_kind", series->culprit_kind);
    write_label(family->out, "culprit", series->culprit);
}

static void write_single(struct family *family, const char *name, const char *type,
                         struct short_text value, const char *help)
{
    begin_family(family, name, type, help);
    print_line(family->out, "iotrail_%s %s", name, value.text);
}

void prometheus_write_stalls(struct writer *out, const struct stall_counts *counts,
                             const struct watch_status *status)
{
    struct family family = {out};

    begin_family(&family, "stalls_total", "counter", "Calls that waited too long for storage.");
    vec_for_each (series, &counts->series) {
        begin_stall_sample(&family, *series);
        end_sample(out, (*series)->count);
    }
    begin_family(&family, "stall_seconds_total", "counter", "The time that those calls took.");
    vec_for_each (series, &counts->series) {
        begin_stall_sample(&family, *series);
        print_line(out, "} %s", format_seconds((*series)->total_ns).text);
    }
    write_single(&family, "stalls_pending", "gauge", format_integer(status->pending),
                 "Stalls that have been reported and have not ended.");
    write_single(&family, "stall_oldest_pending_seconds", "gauge",
                 format_seconds(status->oldest_pending_ns), "The age of the oldest of them.");
    write_single(&family, "stall_min_seconds", "gauge", format_seconds(status->min_ns),
                 "How long a call must wait to count. It rises while the CPU budget is exceeded.");
    write_single(&family, "stall_facts_lost_total", "counter", format_integer(status->lost),
                 "Facts and lines that were lost, so that a stall may be missing.");
    write_single(&family, "traces_saved_total", "counter", format_integer(status->traces_saved),
                 "Full recordings that stalls have led to.");
}
