#include "output/compare/printers.h"
#include "output/compare/sheets.h"
#include "output/format/escape.h"
#include "output/format/terminal.h"
#include "wording/comparison.h"

static size_t width_of(const char *text)
{
    return escaped_width(text, strlen(text));
}

static void print_cells(struct writer *out, const struct sheet *sheet, const size_t *widths,
                        const char *const *cells, enum style style)
{
    for (size_t i = 0; sheet->headings[i]; i++) {
        size_t padding = widths[i] - width_of(cells[i]);
        bool is_last = !sheet->headings[i + 1];

        write_spaces(out, 2 + (i < sheet->names ? 0 : padding));
        print_styled(out, is_last || style == STYLE_DIM ? style : STYLE_PLAIN, "%s", cells[i]);
        write_spaces(out, i < sheet->names && !is_last ? padding : 0);
    }
    write_char(out, '\n');
}

static void print_sheet(struct writer *out, const struct sheet *sheet)
{
    static const enum style styles[] = {STYLE_PLAIN, STYLE_BAD, STYLE_GOOD};
    size_t widths[MAX_SHEET_COLUMNS] = {0};

    for (size_t i = 0; sheet->headings[i]; i++) {
        widths[i] = width_of(sheet->headings[i]);
        vec_for_each (row, &sheet->rows)
            widths[i] = MAX(widths[i], width_of(row->cells[i]));
    }
    print_heading(out, "%s", sheet->title);
    print_cells(out, sheet, widths, sheet->headings, STYLE_DIM);
    vec_for_each (row, &sheet->rows)
        print_cells(out, sheet, widths, (const char *const *)row->cells, styles[row->trend]);
}

void comparison_write_text(struct writer *out, const struct comparison *comparison,
                           const char *const names[SIDE_COUNT])
{
    struct sheet sheets[SHEET_COUNT];

    print_paragraph(out, 0, 0, "%s", comparison_sentence(comparison).text);
    write_char(out, '\n');
    for (enum side side = BEFORE; side < SIDE_COUNT; side++)
        print_line(out, "  %-6s  %s: %s", side == BEFORE ? "before" : "after", names[side],
                   trace_caption(comparison->digests[side]).text);
    sheets_make(sheets, comparison);
    for (size_t i = 0; i < SHEET_COUNT; i++)
        if (sheets[i].rows.count)
            print_sheet(out, &sheets[i]);
    sheets_free(sheets);
}
