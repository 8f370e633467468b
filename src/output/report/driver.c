/* The sections on commands and cache flushes. */
#include "output/format/terminal.h"
#include "output/report/page.h"
#include "wording/command_words.h"

void commands_write(const struct page *page, size_t limit)
{
    static const struct column columns[] = {
        {"device", "DEVICE", -7},  {"protocol"},
        {"name", "COMMAND", -17},  {"count", "COUNT", 9},
        {"errors", "ERRORS", 6},   {"timeouts", "TIMEOUTS", 8},
        {"retries", "RETRIES", 7}, LATENCY_COLUMNS("latency.", NULL, NULL),
    };
    const struct command_stats *commands = &page->report->commands;
    struct table table;

    page_begin_table(page, &table, "commands", commands->opcodes.count ? "Commands" : NULL, columns,
                     ARRAY_SIZE(columns));
    for (size_t i = 0; i < MIN(commands->opcodes.count, limit); i++) {
        const struct opcode_stats *opcode = commands->opcodes.items[i];
        struct short_text name = command_type_name(opcode->type);
        struct cell cells[ARRAY_SIZE(columns)] = {
            cell_string(opcode->device->name),
            cell_string(protocol_name(opcode->protocol)),
            cell_string(name.text),
            cell_number(CELL_COUNT, opcode->count),
            cell_number(CELL_COUNT, opcode->errors),
            cell_number(CELL_COUNT, opcode->timeouts),
            cell_number(CELL_COUNT, opcode->retries),
            LATENCY_CELLS(&opcode->latency),
        };

        table_write_row(&table, cells);
    }
    page_end_table(page);
}

void section_commands(const struct page *page)
{
    commands_write(page, SIZE_MAX);
}

static bool has_both(const struct device_overlap *device)
{
    return device->flushes && device->all.count;
}

static struct cell share_cell(const struct page *page, uint64_t part, uint64_t whole,
                              struct short_text *text)
{
    if (page->json || !whole)
        return cell_real(ratio(part, whole));
    *text = format_share(ratio(part, whole));
    return cell_string(text->text);
}

void section_flush_overlap(const struct page *page)
{
    static const struct column columns[] = {
        {"device", "DEVICE", -7},
        {"flushes", "FLUSHES", 9},
        {"ios", "I/OS", 11},
        {"overlap_share", "OVERLAP", 7},
        {"slow_from_ns", "SLOW_FROM", 11},
        {"slow_ios", "SLOW", 9},
        {"slow_overlap_share", "OVERLAP", 7},
        {"coincide", "COINCIDE", 8},
    };
    const struct by_index *devices = &page->report->flushes.devices;
    const char *heading = NULL;
    struct table table;

    vec_for_each (device, &devices->records)
        if (has_both(*device))
            heading = "Reads and writes that overlap a cache flush";
    page_begin_table(page, &table, "flushes", heading, columns, ARRAY_SIZE(columns));
    vec_for_each (item, &devices->records) {
        const struct device_overlap *device = *item;
        struct overlap_counts counts = device_overlap_count(device);
        struct short_text shares[2];
        struct cell cells[ARRAY_SIZE(columns)] = {
            cell_string(device->device->name),
            cell_number(CELL_COUNT, device->flushes),
            cell_number(CELL_COUNT, device->all.count),
            share_cell(page, device->overlapping.count, device->all.count, &shares[0]),
            cell_number(CELL_DURATION, counts.slow_from_ns),
            cell_number(CELL_COUNT, counts.slow),
            share_cell(page, counts.slow_overlapping, counts.slow, &shares[1]),
            cell_number(CELL_BOOL, counts.coincide),
        };

        if (has_both(device))
            table_write_row(&table, cells);
    }
    page_end_table(page);
}
