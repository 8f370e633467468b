/* CPU and interrupt time, for a trace that has those layers. */
#include "output/format/terminal.h"
#include "output/report/page.h"

static const struct column cpu_columns[] = {
    {"cpu", "CPU", 4},         {"busy_ns", "BUSY", 9},        {NULL, "%", 5},
    {"irq_ns", "HARD IRQ", 9}, {"softirq_ns", "SOFT IRQ", 9}, {"switches", "SWITCHES", 11},
};

static void write_cpu(struct table *table, const struct report *report, size_t number)
{
    const struct task_times *tasks = &report->tasks;
    const struct interrupts *interrupts = &report->interrupts;
    struct cpu_time cpu =
        number < tasks->cpus.count ? tasks->cpus.items[number] : (struct cpu_time){0};
    struct cpu_interrupts irqs = number < interrupts->cpus.count ? interrupts->cpus.items[number]
                                                                 : (struct cpu_interrupts){0};
    bool timed = task_times_has_sched(tasks);
    bool has_irqs = interrupts->cpus.count;
    uint64_t end_ns = report->start_ns + report->duration_ns;
    uint64_t watched_ns = end_ns - MIN(MAX(report->start_ns, tasks->first_ns), end_ns);
    struct cell cells[ARRAY_SIZE(cpu_columns)] = {
        cell_number(CELL_UNSIGNED, number),
        cell_observed(CELL_DURATION, timed, cpu.busy_ns),
        cell_real(100 * ratio(cpu.busy_ns, watched_ns)),
        cell_observed(CELL_DURATION, has_irqs, irqs.ns[LEVEL_HARD]),
        cell_observed(CELL_DURATION, has_irqs, irqs.ns[LEVEL_SOFT]),
        cell_observed(CELL_COUNT, timed, cpu.switches),
    };

    /* A possible CPU that is not there has no events. */
    if (cpu.seen)
        table_write_row(table, cells);
}

static void write_runqueue(const struct page *page)
{
    static const struct column columns[] = {LATENCY_COLUMNS("", NULL, NULL)};
    const struct histogram *delays = &page->report->tasks.runqueue;
    struct cell cells[ARRAY_SIZE(columns)] = {LATENCY_CELLS(delays)};
    struct table table;

    if (page->json && !task_times_has_sched(&page->report->tasks)) {
        json_null(page->json, "runqueue");
    } else if (page->json) {
        table_init_within(&table, page->json, columns, ARRAY_SIZE(columns));
        table_place_within(&table, page->json, "runqueue");
        table_write_row(&table, cells);
    } else if (delays->count) {
        print_line(page->out, "  Waits for a CPU: %s; median %s, 99%% within %s, longest %s.",
                   format_count(delays->count).text,
                   format_duration(histogram_percentile(delays, 50)).text,
                   format_duration(histogram_percentile(delays, 99)).text,
                   format_duration(delays->max).text);
    }
}

void section_cpus(const struct page *page)
{
    const struct report *report = page->report;
    bool has_rows = task_times_has_sched(&report->tasks) || report->interrupts.cpus.count;
    struct table table;

    page_begin_table(page, &table, "cpus", has_rows ? "CPUs" : NULL, cpu_columns,
                     ARRAY_SIZE(cpu_columns));
    for (size_t i = 0; has_rows && i < report->tasks.cpus.count; i++)
        write_cpu(&table, report, i);
    page_end_table(page);
    write_runqueue(page);
}

void section_threads_text(const struct page *page)
{
    static const struct column columns[] = {
        {NULL, "TID", 7},      {NULL, "COMM", -15},  {NULL, "CPU", 9},
        {NULL, "RUNNABLE", 9}, {NULL, "IO-WAIT", 9},
    };
    const struct task_times *tasks = &page->report->tasks;
    struct table table;

    if (!task_times_has_sched(tasks))
        return;
    page_begin_table(page, &table, NULL, "Busiest threads; 'iotrail tasks' has them all", columns,
                     ARRAY_SIZE(columns));
    for (size_t i = 0; i < MIN(tasks->tasks.records.count, page->top); i++) {
        const struct task *task = tasks->tasks.records.items[i];
        struct cell cells[ARRAY_SIZE(columns)] = {
            cell_id(task->thread->tid),
            cell_string(task->thread->comm),
            cell_number(CELL_DURATION, task->ns[STATE_CPU]),
            cell_number(CELL_DURATION, task->ns[STATE_RUNQUEUE]),
            cell_number(CELL_DURATION, task->ns[STATE_IO_WAIT]),
        };

        if (task->ns[STATE_CPU])
            table_write_row(&table, cells);
    }
}

void section_interrupts(const struct page *page)
{
    static const struct column columns[] = {
        {"kind", "KIND", -4},   {"number", "IRQ", 4},     {"name", "NAME", -24},
        {"count", "COUNT", 11}, {"total_ns", "TOTAL", 9}, {"max_ns", "MAX", 9},
    };
    const struct interrupts *interrupts = &page->report->interrupts;
    size_t count = interrupts->sources.count;
    struct table table;

    page_begin_table(page, &table, "interrupts", count ? "Interrupts" : NULL, columns,
                     ARRAY_SIZE(columns));
    for (size_t i = 0; i < (page->json ? count : MIN(count, page->top)); i++) {
        const struct interrupt_source *source = interrupts->sources.items[i];
        struct cell cells[ARRAY_SIZE(columns)] = {
            cell_string(source->level == LEVEL_HARD ? "hard" : "soft"),
            cell_observed(CELL_UNSIGNED, source->has_number, source->number),
            cell_string(source->name),
            cell_number(CELL_COUNT, source->time.count),
            cell_number(CELL_DURATION, source->time.total_ns),
            cell_number(CELL_DURATION, source->time.max_ns),
        };

        if (source->time.count)
            table_write_row(&table, cells);
    }
    page_end_table(page);
}
