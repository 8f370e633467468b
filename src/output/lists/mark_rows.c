#include "output/lists/mark_rows.h"

#include "output/format/terminal.h"

static void write_label(struct writer *out, const void *data)
{
    static const char *const remarks[] = {
        [COMPLETION_DONE] = "",
        [COMPLETION_PENDING] = " (not ended)",
        [COMPLETION_BEGAN_BEFORE] = " (an end without a beginning)",
        [COMPLETION_LOST] = " (given up: too many were open)",
    };
    const struct mark *mark = data;

    print(out, " %s%s", mark->name, remarks[mark->completion]);
}

static const struct column columns[] = {
    {"time_ns", "TIME", 12},
    {"pid", "PID", 7},
    {"tid"},
    {"comm", "COMM", -15},
    {"kind", "KIND", -4},
    {"name"},
    {"total_ns", "TOOK", 9},
    {"calls", "CALLS", 7},
    {"calls_ns", "IN CALLS", 9},
    {"slowest_call", "SLOWEST", 9},
    {"completion"},
    {NULL, " NAME", .write_text = write_label},
};

void mark_table_init(struct table *table, struct writer *out, enum table_format format)
{
    table_init(table, out, format, columns, ARRAY_SIZE(columns));
}

void mark_table_write(struct table *table, const struct mark *mark)
{
    uint64_t total_ns = mark_total_ns(mark);
    bool is_timed = total_ns != NO_TIME;
    struct cell cells[ARRAY_SIZE(columns)] = {
        cell_time(CELL_MOMENT, mark->start_ns == NO_TIME ? mark->end_ns : mark->start_ns),
        cell_id(mark->process->pid),
        cell_id(mark->thread ? mark->thread->tid : 0),
        cell_string(mark->thread ? mark->thread->comm : mark->process->comm),
        cell_string(mark->is_span ? "span" : "mark"),
        cell_string(mark->name),
        cell_time(CELL_DURATION, total_ns),
        cell_observed(CELL_COUNT, is_timed, mark->calls),
        cell_observed(CELL_DURATION, is_timed, mark->calls_ns),
        cell_id(mark->slowest_call),
        cell_string(name_of(&completion_names, mark->completion)),
        cell_nested(mark),
    };

    table_write_row(table, cells);
}
