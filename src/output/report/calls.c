#include "output/format/terminal.h"
#include "output/profile/profile_table.h"
#include "output/report/page.h"

/* Text leaves out the rows with less than this part of the time and of the tail. */
enum {
    NEGLIGIBLE_DIVISOR = 200
};

void section_profile(const struct page *page)
{
    struct profile_rows rows = profile_rows(&page->report->profile, KEYS_DEFAULT);
    struct profile_columns columns = profile_columns(KEYS_DEFAULT);
    const char *heading = "Where the calls' time went; the tail is the calls from p99 up";
    size_t shown = 0;
    struct table table;

    page_begin_table(page, &table, "profile", rows.rows.count ? heading : NULL, columns.items,
                     columns.count);
    vec_for_each (row, &rows.rows) {
        bool is_notable = row->total_ns > rows.total_ns / NEGLIGIBLE_DIVISOR ||
                          row->tail_ns > rows.tail_ns / NEGLIGIBLE_DIVISOR;

        if (page->json || (is_notable && shown++ < page->top))
            profile_table_write(&table, &rows, row);
    }
    page_end_table(page);
    if (shown > page->top)
        print_line(page->out, "  and %s more, which --top shows",
                   format_count(shown - page->top).text);
    vec_free(&rows.rows);
}

void section_calls(const struct page *page)
{
    static const struct column columns[] = {
        {"call", "CALL", -15},
        {"count", "COUNT", 11},
        {"failed", "FAILED", 8},
        {"bytes", "BYTES", 9},
        LATENCY_COLUMNS("latency.", NULL, "MIN"),
    };
    const struct call_stats *calls = &page->report->calls;
    struct table table;

    page_begin_table(page, &table, "calls", calls->count ? "Calls" : NULL, columns,
                     ARRAY_SIZE(columns));
    for (unsigned type = 0; type < CALL_TYPE_COUNT; type++) {
        const struct call_type_stats *stats = &calls->types[type];
        bool moves_bytes = type != CALL_FAULT && (call_direction(type) == CALL_READS ||
                                                  call_direction(type) == CALL_WRITES);
        struct cell cells[ARRAY_SIZE(columns)] = {
            cell_string(name_of(&call_type_names, type)),
            cell_number(CELL_COUNT, stats->count),
            cell_number(CELL_COUNT, stats->failed),
            cell_observed(CELL_SIZE, moves_bytes, stats->bytes),
            LATENCY_CELLS(&stats->latency),
        };

        if (stats->count)
            table_write_row(&table, cells);
    }
    page_end_table(page);
}
