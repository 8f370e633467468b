#include "output/report/page.h"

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
