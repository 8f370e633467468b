/* A report as text or as JSON. It is a list of sections, each of which can write both. */
#pragma once

#include "output/format/table.h"
#include "stats/report.h"

struct page {
    const struct report *report;
    struct writer *out;
    struct json *json;      /* NULL for text */
    size_t top;             /* how many processes, files and cgroups text lists */
    const char *trace_word; /* the trace as a shell word, or NULL if it cannot be read again */
};

/* Give `json` as NULL. */
void page_write_text(struct page page);
void page_write_json(struct page page);

/* For sections: a table under `heading` (or none) in text, and the array `key` in JSON. */
void page_begin_table(const struct page *page, struct table *table, const char *key,
                      const char *heading, const struct column *columns, size_t count);
void page_end_table(const struct page *page);

/* The sections */
void section_trace_text(const struct page *page);
void section_trace_json(const struct page *page);
void section_findings_text(const struct page *page);
void section_findings_json(const struct page *page);
void section_devices_text(const struct page *page);
void section_devices_json(const struct page *page);
void section_amplification_text(const struct page *page);
void section_amplification_json(const struct page *page);
void section_tails_text(const struct page *page);
void section_tails_json(const struct page *page);
void section_call_series(const struct page *page);
void section_waited_files(const struct page *page);
void section_profile(const struct page *page);
void section_calls(const struct page *page);
void section_metadata_calls(const struct page *page);
void section_commands(const struct page *page);
void section_flush_overlap(const struct page *page);
void section_processes(const struct page *page);
void section_files(const struct page *page);
void section_cgroups(const struct page *page);
void section_cpus(const struct page *page);
void section_threads_text(const struct page *page);
void section_interrupts(const struct page *page);
void section_settings_json(const struct page *page);

/* The first rows of section_commands(). */
void commands_write(const struct page *page, size_t limit);

/* The parts of a device's section */
void device_fields_json(const struct page *page, const struct device_stats *device);
void device_ops_write(const struct page *page, const struct device_stats *device);
void device_latency_text(const struct page *page, const struct device_stats *device);
void device_latency_json(const struct page *page, const struct device_stats *device);
void device_series_write(const struct page *page, const struct device_stats *device);

/* Null where the divisor is zero. */
static inline double ratio(uint64_t dividend, uint64_t divisor)
{
    return divisor ? (double)dividend / (double)divisor : NAN;
}

static inline double per_second(uint64_t amount, uint64_t duration_ns)
{
    return ratio(amount, duration_ns) * NS_PER_S;
}

/* Six neighbouring columns that sum up a histogram of times, and their cells. */
// clang-format off
#define LATENCY_COLUMNS(prefix, count_heading, min_heading) \
    {prefix "count", count_heading, 11}, {prefix "min_ns", min_heading, 9}, \
    {prefix "mean_ns", "MEAN", 9}, {prefix "p50_ns", "P50", 9}, {prefix "p99_ns", "P99", 9}, \
    {prefix "max_ns", "MAX", 9}

#define LATENCY_CELLS(histogram) \
    cell_number(CELL_COUNT, (histogram)->count), \
    cell_observed(CELL_DURATION, (histogram)->count, (histogram)->min), \
    cell_observed(CELL_DURATION, (histogram)->count, histogram_mean(histogram)), \
    cell_observed(CELL_DURATION, (histogram)->count, histogram_percentile(histogram, 50)), \
    cell_observed(CELL_DURATION, (histogram)->count, histogram_percentile(histogram, 99)), \
    cell_observed(CELL_DURATION, (histogram)->count, (histogram)->max)
// clang-format on
