/* A section for each device: what it is, its tables, and the shape of its load. */
#include "output/format/terminal.h"
#include "output/report/page.h"
#include "wording/phrases.h"

enum {
    FACT_COLUMN = 12
};

static const enum block_op counted_ops[] = {OP_READ, OP_WRITE, OP_FLUSH, OP_DISCARD};

static bool depth_is_known(const struct report *report, const struct device_stats *device)
{
    /* Another tool's trace does not say which actions it was recorded with. */
    if (model_info(report->scope.model)->links_inferred)
        return device->intervals[INTERVAL_D2C].count;
    return report_has_action(report, 'D') && report_has_action(report, 'C') &&
           !(device->device->flags & DEVICE_BIO_BASED);
}

static double sequential_share(const struct device_stats *device)
{
    return ratio(histogram_count_below(&device->seeks, 1), device->seeks.count);
}

/* As btt has it: bios queued for each request that completed. */
static double merge_ratio(const struct device_stats *device)
{
    const struct op_stats *reads = &device->ops[OP_READ];
    const struct op_stats *writes = &device->ops[OP_WRITE];
    uint64_t queued = reads->queued.count + writes->queued.count;

    return queued ? ratio(queued, reads->completed.count + writes->completed.count) : NAN;
}

static void print_title(const struct page *page, const struct device *device)
{
    struct writer *out = page->out;

    write_char(out, '\n');
    print_styled(out, STYLE_BOLD, "Device %s", device->name);
    if (device->alias)
        print(out, " (%s)", device->alias);
    for (size_t i = 0; i < device->lowers.count; i++)
        print(out, "%s%s", i ? " + " : ", on ", device->lowers.items[i]->name);
    vec_for_each (filesystem, &model_catalog(page->report->scope.model)->filesystems)
        vec_for_each (member, &(*filesystem)->devices)
            if ((*member)->disk == device && (*filesystem)->mount_point)
                print(out, ", %s at %s", (*filesystem)->type, (*filesystem)->mount_point);
    write_char(out, '\n');
}

static void begin_fact(struct writer *out, const char *label)
{
    pad_to(out, print_styled(out, STYLE_DIM, "  %s", label), FACT_COLUMN);
}

static void print_latency_and_flushes(const struct page *page, const struct device_stats *device)
{
    const struct histogram *latency = &device->latency;
    uint64_t with_data = device->cache_flushes - device->ops[OP_FLUSH].completed.count;
    struct writer *out = page->out;

    if (latency->count) {
        begin_fact(out, "Latency");
        print_line(out, "all I/Os, queued to done: mean %s, median %s, p99 %s, max %s",
                   format_duration(histogram_mean(latency)).text,
                   format_duration(histogram_percentile(latency, 50)).text,
                   format_duration(histogram_percentile(latency, 99)).text,
                   format_duration(latency->max).text);
    }
    if (with_data) {
        begin_fact(out, "Flushes");
        print_line(out, "%s, of which %s came with a write, and count as that above",
                   format_count(device->cache_flushes).text, format_count(with_data).text);
    }
}

static void print_sizes_and_seeks(const struct page *page, const struct device_stats *device)
{
    const struct histogram *sizes = &device->sizes;
    double bios_per_request = merge_ratio(device);
    struct writer *out = page->out;

    if (sizes->count) {
        begin_fact(out, "Sizes");
        print(out, "%s to %s, mean %s", format_size(sizes->min).text, format_size(sizes->max).text,
              format_size(histogram_mean(sizes)).text);
        if (isfinite(bios_per_request))
            print(out, "; %.2f bios per request", bios_per_request);
        write_char(out, '\n');
    }
    if (device->seeks.count) {
        begin_fact(out, "Seeks");
        print_line(out, "%s sequential; distance: median %s, mean %s",
                   format_share(sequential_share(device)).text,
                   format_size(histogram_percentile(&device->seeks, 50) * SECTOR_BYTES).text,
                   format_size(histogram_mean(&device->seeks) * SECTOR_BYTES).text);
    }
}

static void print_queueing(const struct page *page, const struct device_stats *device)
{
    const struct report *report = page->report;
    struct op_stats total = device_stats_total(device);
    struct writer *out = page->out;

    if (device->in_flight_ns && report->duration_ns) {
        begin_fact(out, "Depth");
        print(out, "mean %.2f in flight", ratio(device->in_flight_ns, report->duration_ns));
        if (depth_is_known(report, device))
            print(out, "; on the device: mean %.2f, most %s, busy %s of the time",
                  ratio(device->occupied_ns, report->duration_ns),
                  format_count(device->max_depth).text,
                  format_share(ratio(device->busy_ns, report->duration_ns)).text);
        write_char(out, '\n');
    }
    if (device->unplugs) {
        begin_fact(out, "Plugs");
        print_line(out, "%s, %s (%s on sleep), %.1f requests each",
                   format_counted(device->plugs, "plug", "plugs").text,
                   format_counted(device->unplugs, "unplug", "unplugs").text,
                   format_count(device->unplugs_on_sleep).text,
                   ratio(device->unplugged_requests, device->unplugs));
    }
    if (total.turned_away) {
        begin_fact(out, "Busy");
        print_line(out, "%s that would not wait came back with EAGAIN, to be sent again",
                   format_counted(total.turned_away, "bio", "bios").text);
    }
    if (total.requeues) {
        begin_fact(out, "Requeues");
        print_line(out, "%s", format_count(total.requeues).text);
    }
}

static bool compare(const struct report *report, const struct device_stats *device,
                    enum block_op op, struct kernel_comparison *comparison)
{
    return report_has_action(report, 'C') &&
           block_stats_compare(&report->block, device, op, comparison);
}

static void print_kernel_check(const struct page *page, const struct device_stats *device)
{
    unsigned compared = 0;
    unsigned differing = 0;
    bool lacks_some = false;

    for (size_t i = 0; i < ARRAY_SIZE(counted_ops); i++) {
        struct kernel_comparison both;

        if (!compare(page->report, device, counted_ops[i], &both))
            continue;
        compared++;
        if (both.traced.count == both.kernel.count && both.traced.bytes == both.kernel.bytes)
            continue;
        lacks_some |=
            both.traced.count < both.kernel.count || both.traced.bytes < both.kernel.bytes;
        begin_fact(page->out, differing++ ? "" : "Check");
        print_line(page->out, "%s: the kernel counted %s (%s), the trace has %s (%s)",
                   name_of(&block_op_names, counted_ops[i]), format_count(both.kernel.count).text,
                   format_size(both.kernel.bytes).text, format_count(both.traced.count).text,
                   format_size(both.traced.bytes).text);
    }
    if (compared && !differing) {
        begin_fact(page->out, "Check");
        print_line(page->out, "requests and bytes equal the kernel's own counters");
    } else if (differing && !lacks_some) {
        begin_fact(page->out, "");
        print_line(page->out, "the counters cover a little less time than the trace");
    }
}

static void print_device(const struct page *page, const struct device_stats *device)
{
    struct op_stats total = device_stats_total(device);

    print_title(page, device->device);
    if (total.queued.count || total.completed.count) {
        device_ops_write(page, device);
        device_latency_text(page, device);
        write_char(page->out, '\n');
    } else {
        print_line(page->out, "  No I/O was queued or completed.");
    }
    print_latency_and_flushes(page, device);
    print_sizes_and_seeks(page, device);
    print_queueing(page, device);
    if (device->pending.count) {
        begin_fact(page->out, "Pending");
        print_line(page->out, "%s at the end, the oldest for %s",
                   format_count(device->pending.count).text,
                   format_duration(device->pending.age_ns).text);
    }
    print_kernel_check(page, device);
    device_series_write(page, device);
}

void section_devices_text(const struct page *page)
{
    vec_for_each (device, &page->report->block.devices.records)
        print_device(page, *device);
}

static void write_sizes_and_seeks(struct json *json, const struct device_stats *device)
{
    const struct histogram *sizes = &device->sizes;
    const struct histogram *seeks = &device->seeks;

    json_begin_object(json, "sizes");
    json_unsigned(json, "count", sizes->count);
    json_observed(json, "min_bytes", sizes->count, sizes->min);
    json_observed(json, "mean_bytes", sizes->count, histogram_mean(sizes));
    json_observed(json, "p50_bytes", sizes->count,
                  MAX(histogram_step_start(histogram_percentile(sizes, 50)), sizes->min));
    json_observed(json, "max_bytes", sizes->count, sizes->max);
    json_end_object(json);
    json_begin_object(json, "seeks");
    json_unsigned(json, "count", seeks->count);
    json_real(json, "sequential_share", sequential_share(device));
    json_observed(json, "mean_sectors", seeks->count, histogram_mean(seeks));
    json_observed(json, "p50_sectors", seeks->count, histogram_percentile(seeks, 50));
    json_observed(json, "max_sectors", seeks->count, seeks->max);
    json_end_object(json);
}

static void write_queueing(struct json *json, const struct report *report,
                           const struct device_stats *device)
{
    bool timed = device->in_flight_ns || device->latency.count;
    bool known = depth_is_known(report, device);
    bool unplugs = report_has_action(report, 'U');

    json_begin_object(json, "depth");
    json_real(json, "mean_in_flight",
              timed ? ratio(device->in_flight_ns, report->duration_ns) : NAN);
    json_real(json, "mean_on_device",
              known ? ratio(device->occupied_ns, report->duration_ns) : NAN);
    json_observed(json, "max_on_device", known, device->max_depth);
    json_observed(json, "busy_ns", known, device->busy_ns);
    json_end_object(json);
    json_begin_object(json, "plugs");
    json_observed(json, "plugs", report_has_action(report, 'P'), device->plugs);
    json_observed(json, "unplugs", unplugs, device->unplugs);
    json_observed(json, "unplugs_on_sleep", unplugs, device->unplugs_on_sleep);
    json_real(json, "mean_requests", ratio(device->unplugged_requests, device->unplugs));
    json_end_object(json);
}

static void write_kernel_check(struct json *json, const struct report *report,
                               const struct device_stats *device)
{
    json_begin_object(json, "counters");
    for (size_t i = 0; i < ARRAY_SIZE(counted_ops); i++) {
        const char *name = name_of(&block_op_names, counted_ops[i]);
        struct kernel_comparison both;

        if (!compare(report, device, counted_ops[i], &both)) {
            json_null(json, name);
            continue;
        }
        json_begin_object(json, name);
        json_unsigned(json, "kernel", both.kernel.count);
        json_unsigned(json, "kernel_bytes", both.kernel.bytes);
        json_unsigned(json, "traced", both.traced.count);
        json_unsigned(json, "traced_bytes", both.traced.bytes);
        json_end_object(json);
    }
    json_end_object(json);
}

void device_fields_json(const struct page *page, const struct device_stats *device)
{
    struct json *json = page->json;

    json_string(json, "name", device->device->name);
    json_string(json, "alias", device->device->alias);
    json_begin_array(json, "lowers");
    vec_for_each (lower, &device->device->lowers)
        json_string(json, NULL, (*lower)->name);
    json_end_array(json);
    device_ops_write(page, device);
    json_observed(json, "cache_flushes", report_has_action(page->report, 'C'),
                  device->cache_flushes);
    json_observed(json, "failed", report_has_action(page->report, 'C'), device->failed.count);
    json_unsigned(json, "pending", device->pending.count);
    device_latency_json(page, device);
    json_real(json, "merge_ratio", merge_ratio(device));
    write_sizes_and_seeks(json, device);
    write_queueing(json, page->report, device);
    write_kernel_check(json, page->report, device);
    device_series_write(page, device);
}

void section_devices_json(const struct page *page)
{
    json_begin_array(page->json, "devices");
    vec_for_each (device, &page->report->block.devices.records) {
        json_begin_object(page->json, NULL);
        device_fields_json(page, *device);
        json_end_object(page->json);
    }
    json_end_array(page->json);
}
