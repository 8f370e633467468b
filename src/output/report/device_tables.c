/* A device's tables: operations, intervals, histograms and the series. */
#include "output/format/terminal.h"
#include "output/report/page.h"

enum {
    BAR_WIDTH = 22,
    SECOND_HISTOGRAM_COLUMN = 59,
    LAST_POWER = 62,
};

/* In JSON, each row is an object under its own key, in the object `key`. */
static void begin_keyed_table(const struct page *page, struct table *table, const char *key,
                              const struct column *columns, size_t count)
{
    if (!page->json) {
        page_begin_table(page, table, key, NULL, columns, count);
        return;
    }
    json_begin_object(page->json, key);
    table_init_within(table, page->json, columns, count);
}

static void end_keyed_table(const struct page *page)
{
    if (page->json)
        json_end_object(page->json);
}

static const struct column op_columns[] = {
    {NULL, "OP", -12},
    {"queued", "QUEUED", 10},
    {"queued_bytes"},
    {"merges", "MERGES", 8},
    {"completed", "COMPLETED", 10},
    {"completed_bytes", "BYTES", 9},
    {NULL, "IOPS", 8},
    {NULL, "BYTES/S", 9},
    {"min_ns"},
    {"mean_ns", "MEAN", 8},
    {"p50_ns"},
    {"p99_ns"},
    {"max_ns", "MAX", 8},
    {"requeues"},
    {"turned_away"},
    {"errors", "ERRORS", 7},
};

static void write_op(struct table *table, const struct report *report,
                     const struct device_stats *device, enum block_op which)
{
    static const struct histogram untimed;
    const struct histogram *latency =
        device->op_latencies[which] ? device->op_latencies[which] : &untimed;
    const struct op_stats *op = &device->ops[which];
    const char *name = name_of(&block_op_names, which);
    bool queues = report_has_action(report, 'Q');
    bool completions = report_has_action(report, 'C');
    bool has_rate = completions && report->duration_ns;
    double byte_rate = has_rate ? per_second(op->completed.bytes, report->duration_ns) : 0;
    struct cell cells[ARRAY_SIZE(op_columns)] = {
        cell_string(name),
        cell_observed(CELL_COUNT, queues, op->queued.count),
        cell_observed(CELL_SIZE, queues, op->queued.bytes),
        cell_observed(CELL_COUNT, report_has_action(report, 'M') || report_has_action(report, 'F'),
                      op->merges),
        cell_observed(CELL_COUNT, completions, op->completed.count),
        cell_observed(CELL_SIZE, completions, op->completed.bytes),
        cell_real(has_rate ? per_second(op->completed.count, report->duration_ns) : NAN),
        cell_observed(CELL_SIZE, has_rate, (uint64_t)MIN(byte_rate, 0x1p63)),
        cell_observed(CELL_DURATION, op->timed, latency->min),
        cell_observed(CELL_DURATION, op->timed, op->latency_ns / MAX(op->timed, 1)),
        cell_observed(CELL_DURATION, op->timed, histogram_percentile(latency, 50)),
        cell_observed(CELL_DURATION, op->timed, histogram_percentile(latency, 99)),
        cell_observed(CELL_DURATION, op->timed, latency->max),
        cell_observed(CELL_COUNT, report_has_action(report, 'R'), op->requeues),
        cell_observed(CELL_COUNT, queues && completions, op->turned_away),
        cell_observed(CELL_COUNT, completions, op->errors),
    };

    table->key = name;
    table_write_row(table, cells);
}

void device_ops_write(const struct page *page, const struct device_stats *device)
{
    struct table table;

    begin_keyed_table(page, &table, "ops", op_columns, ARRAY_SIZE(op_columns));
    for (unsigned op = 0; op < OP_COUNT; op++) {
        const struct op_stats *stats = &device->ops[op];
        bool always_shown = page->json && op >= OP_READ && op <= OP_DISCARD;

        if (always_shown || stats->queued.count || stats->completed.count)
            write_op(&table, page->report, device, op);
    }
    end_keyed_table(page);
}

static const struct {
    const char *key;
    const char *label;
} intervals[INTERVAL_COUNT] = {
    [INTERVAL_Q2G] = {"q2g", "Q2G  getting a request"},
    [INTERVAL_G2I] = {"g2i", "G2I  until inserted"},
    [INTERVAL_I2D] = {"i2d", "I2D  in the scheduler"},
    [INTERVAL_I2C] = {"i2c", "I2C  inserted to done"},
    [INTERVAL_D2C] = {"d2c", "D2C  on the device"},
    [INTERVAL_Q2C] = {"q2c", "Q2C  in all"},
};

static void write_intervals(const struct page *page, const struct device_stats *device)
{
    static const struct column columns[] = {{NULL, "INTERVAL", -23},
                                            LATENCY_COLUMNS("", "BIOS", "MIN")};
    struct table table;

    begin_keyed_table(page, &table, "latency", columns, ARRAY_SIZE(columns));
    for (unsigned i = 0; i < INTERVAL_COUNT; i++) {
        const struct histogram *histogram = &device->intervals[i];
        struct cell cells[ARRAY_SIZE(columns)] = {cell_string(intervals[i].label),
                                                  LATENCY_CELLS(histogram)};

        table.key = intervals[i].key;
        if (page->json || histogram->count)
            table_write_row(&table, cells);
    }
    end_keyed_table(page);
}

/* Bucket `power` ends below 2^power, and starts at half that. */
static unsigned bucket_of(uint64_t value)
{
    return MIN(value ? 64 - (unsigned)__builtin_clzll(value) : 0, LAST_POWER);
}

static uint64_t bucket_count(const struct histogram *histogram, unsigned power)
{
    uint64_t from = (1ULL << power) / 2;

    return power < LAST_POWER ? histogram_count_between(histogram, from, 1ULL << power)
                              : histogram->count - histogram_count_below(histogram, from);
}

static uint64_t fullest_bucket(const struct histogram *histogram)
{
    uint64_t fullest = 0;

    for (unsigned power = bucket_of(histogram->min); power <= bucket_of(histogram->max); power++)
        fullest = MAX(fullest, bucket_count(histogram, power));
    return fullest;
}

static size_t print_bucket(struct writer *out, const struct histogram *histogram, unsigned power,
                           enum style style)
{
    uint64_t count = bucket_count(histogram, power);
    size_t width = print(out, "%11s%s", format_count(count).text, count ? " " : "");

    /* The rare slow ones are the point, so any count at all gets a sliver. */
    if (count)
        width += print_bar(
            out, style, MAX(ratio(count, fullest_bucket(histogram)), 0.125 / BAR_WIDTH), BAR_WIDTH);
    return width;
}

static void print_histograms(struct writer *out, const struct histogram *total,
                             const char *total_label, const struct histogram *on_device)
{
    uint64_t min = on_device->count ? MIN(total->min, on_device->min) : total->min;
    bool both = on_device->count && on_device != total;

    write_char(out, '\n');
    size_t column = print_styled(out, STYLE_DIM, "  %-21s %11s", "LATENCY", total_label);

    if (both) {
        pad_to(out, column, SECOND_HISTOGRAM_COLUMN);
        print_styled(out, STYLE_DIM, "%11s", "D2C");
    }
    write_char(out, '\n');
    for (unsigned power = bucket_of(min); power <= bucket_of(MAX(total->max, on_device->max));
         power++) {
        column = print(out, "  %9s - %-9s ", format_duration((1ULL << power) / 2).text,
                       format_duration(1ULL << power).text);
        column += print_bucket(out, total, power, both ? STYLE_QUEUE : STYLE_DEVICE);
        if (both) {
            pad_to(out, column, SECOND_HISTOGRAM_COLUMN);
            print_bucket(out, on_device, power, STYLE_DEVICE);
        }
        write_char(out, '\n');
    }
}

void device_latency_text(const struct page *page, const struct device_stats *device)
{
    enum interval widest = device_stats_widest_interval(device);
    const char *label = widest == INTERVAL_Q2C ? "Q2C" : widest == INTERVAL_I2C ? "I2C" : "D2C";

    if (!device->intervals[widest].count)
        return;
    write_char(page->out, '\n');
    print_styled(page->out, STYLE_DIM,
                 "  As btt has them: a sample for each bio, and none for flushes or passthrough");
    write_char(page->out, '\n');
    write_intervals(page, device);
    print_histograms(page->out, &device->intervals[widest], label,
                     &device->intervals[INTERVAL_D2C]);
}

static void write_buckets(struct json *json, const char *key, const struct histogram *histogram)
{
    json_begin_array(json, key);
    for (unsigned power = bucket_of(histogram->min);
         histogram->count && power <= bucket_of(histogram->max); power++) {
        json_begin_object(json, NULL);
        json_unsigned(json, "from_ns", (1ULL << power) / 2);
        json_unsigned(json, "to_ns", 1ULL << power);
        json_unsigned(json, "count", bucket_count(histogram, power));
        json_end_object(json);
    }
    json_end_array(json);
}

void device_latency_json(const struct page *page, const struct device_stats *device)
{
    static const struct column columns[] = {LATENCY_COLUMNS("", NULL, NULL)};
    struct table table;

    table_init_within(&table, page->json, columns, ARRAY_SIZE(columns));
    table.key = "io_latency";
    table_write_row(&table, (struct cell[]){LATENCY_CELLS(&device->latency)});
    write_intervals(page, device);
    json_begin_object(page->json, "histograms");
    for (unsigned i = 0; i < INTERVAL_COUNT; i++)
        write_buckets(page->json, intervals[i].key, &device->intervals[i]);
    json_end_object(page->json);
}

static const struct column series_columns[] = {
    {"time_ns"},
    {"duration_ns"},
    {NULL, "TIME", 12},
    {"reads"},
    {"read_bytes"},
    {"writes"},
    {"write_bytes"},
    {"flushes"},
    {"discards"},
    {NULL, "READS/S", 9},
    {NULL, "READ/S", 9},
    {NULL, "WRITES/S", 9},
    {NULL, "WRITTEN/S", 9},
    {NULL, "FLUSHES/S", 9},
    {"mean_ns", "MEAN", 9},
    {"max_ns", "MAX", 9},
    {"mean_in_flight", "IN FLIGHT", 9},
};

static void write_step(struct table *table, const struct report *report,
                       const struct series_step *step, uint64_t offset_ns)
{
    uint64_t length_ns = MAX(MIN(report->block.step_ns, report->duration_ns - offset_ns), 1);
    struct short_text moment =
        format_moment(model_info(report->scope.model), report->start_ns + offset_ns);
    struct cell cells[ARRAY_SIZE(series_columns)] = {
        cell_number(CELL_MOMENT, report->start_ns + offset_ns),
        cell_number(CELL_DURATION, length_ns),
        cell_string(moment.text),
        cell_number(CELL_COUNT, step->reads.count),
        cell_number(CELL_SIZE, step->reads.bytes),
        cell_number(CELL_COUNT, step->writes.count),
        cell_number(CELL_SIZE, step->writes.bytes),
        cell_number(CELL_COUNT, step->flushes),
        cell_number(CELL_COUNT, step->discards),
        cell_real(per_second(step->reads.count, length_ns)),
        cell_number(CELL_SIZE, (uint64_t)MIN(per_second(step->reads.bytes, length_ns), 0x1p63)),
        cell_real(per_second(step->writes.count, length_ns)),
        cell_number(CELL_SIZE, (uint64_t)MIN(per_second(step->writes.bytes, length_ns), 0x1p63)),
        cell_real(per_second(step->flushes, length_ns)),
        cell_observed(CELL_DURATION, step->timed, step->latency_ns / MAX(step->timed, 1)),
        cell_observed(CELL_DURATION, step->timed, step->max_latency_ns),
        cell_real(ratio(step->latency_ns, length_ns)),
    };

    table_write_row(table, cells);
}

void device_series_write(const struct page *page, const struct device_stats *device)
{
    struct table table;

    if (!page->json && device->series.count)
        write_char(page->out, '\n');
    page_begin_table(page, &table, "series", NULL, series_columns, ARRAY_SIZE(series_columns));
    for (size_t i = 0; i < device->series.count; i++)
        write_step(&table, page->report, &device->series.items[i], i * page->report->block.step_ns);
    page_end_table(page);
}
