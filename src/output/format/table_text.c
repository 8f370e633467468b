/* Widths are fixed, so that rows can stream. A value that is too wide pushes the rest along. */
#include "output/format/table_text.h"

#include <stdio.h>

#include "output/format/escape.h"
#include "output/format/table_formats.h"
#include "output/format/terminal.h"

static char *put_string(char *out, const char *text, int width)
{
    int length = (int)strlen(text);

    out = mempcpy(put_padding(out, width - length), text, (size_t)length);
    return put_padding(out, -width - length);
}

static struct short_text format_slowly(const struct cell *cell)
{
    struct short_text result;

    switch (cell->type) {
    case CELL_DURATION:
        return format_duration(cell->number);
    case CELL_SIZE:
        return format_size(cell->number);
    case CELL_COUNT:
        return format_count(cell->number);
    case CELL_REAL:
        snprintf(result.text, sizeof(result.text), "%.*f", cell->real < 100, cell->real);
        return result;
    case CELL_SIGNED:
        snprintf(result.text, sizeof(result.text), "%lld", (long long)cell->number);
        return result;
    case CELL_BOOL:
        return cell->number ? (struct short_text){"yes"} : (struct short_text){"no"};
    default:
        return (struct short_text){"-"};
    }
}

/* For the values that have no bound on their length. Returns the writer's new position. */
static char *write_unbounded(struct writer *writer, char *out, const struct column *column,
                             const struct cell *cell)
{
    int padding = 0;

    writer->next = out;
    if (cell->type == CELL_TEXT) {
        writer->next = put_padding(out, column->width - (int)cell->size);
        padding =
            -column->width - (int)write_escaped(writer, cell->data, cell->size, ESCAPE_TERMINAL);
    } else if (cell->type == CELL_HEX) {
        write_hex(writer, cell->data, cell->size);
        padding = -column->width - 2 * (int)cell->size;
    } else {
        column->write_text(writer, cell->data);
    }
    return put_padding(writer_reserve(writer, ROW_ROOM), padding);
}

static inline char *put_cell(struct writer *writer, char *out, const struct column *column,
                             const struct cell *cell)
{
    uint64_t number = cell->number;

    switch (cell->type) {
    case CELL_UNSIGNED:
        return put_integer(out, number, column->width);
    case CELL_MOMENT:
        return put_moment(out, number, column->width);
    case CELL_MILLISECONDS:
        number = (number + NS_PER_US / 2) / NS_PER_US;
        return put_decimal(out, number / 1000, number % 1000, 3, column->width);
    case CELL_TEXT:
    case CELL_HEX:
    case CELL_NESTED:
        return write_unbounded(writer, out, column, cell);
    default:
        return put_string(out, format_slowly(cell).text, column->width);
    }
}

void text_write_cells(const struct table *table, const struct cell *cells, size_t first, size_t end)
{
    struct writer *writer = table->out;
    char *out = writer_reserve(writer, ROW_ROOM);

    for (size_t i = 0; i < table->shown_count; i++) {
        size_t index = table->shown[i];

        if (index < first || index >= end || cells[index].type == CELL_ABSENT)
            continue;
        out = put_cell(writer, out, &table->columns[index], &cells[index]);
        *out++ = ' ';
    }
    writer->next = out;
}

static void write_cells(const struct table *table, const struct cell *cells)
{
    write_spaces(table->out, table->indent);
    text_write_cells(table, cells, 0, MAX_COLUMNS);
    text_trim_row(table->out);
}

void text_write_headings(const struct table *table)
{
    struct cell cells[MAX_COLUMNS];

    for (size_t i = 0; i < table->shown_count; i++) {
        const char *heading = table->columns[table->shown[i]].heading;

        cells[table->shown[i]] =
            (struct cell){CELL_TEXT, (uint32_t)strlen(heading), .data = heading};
    }
    write_style(table->out, STYLE_DIM);
    write_cells(table, cells);
    write_style(table->out, STYLE_PLAIN);
    write_char(table->out, '\n');
}

void text_write_row(const struct table *table, const struct cell *cells)
{
    write_cells(table, cells);
    write_char(table->out, '\n');
}
