/* It borrows the report's styles, so that a stage has one colour on both pages. */
#include "output/compare/printers.h"
#include "output/compare/sheets.h"
#include "output/format/escape.h"
#include "output/format/terminal.h"
#include "output/html/assets.h"
#include "wording/comparison.h"

#define PAGE_HEAD                                                                        \
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"            \
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"         \
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "        \
    "style-src 'unsafe-inline'; img-src data:\">\n<link rel=\"icon\" href=\"data:,\">\n" \
    "<title>iotrail compare</title>\n<style>\n"

#define OWN_STYLES                                       \
    "section { overflow-x: auto; }\n"                    \
    ".verdict { font-size: 16px; }\n"                    \
    ".slower { color: var(--bad); font-weight: 600; }\n" \
    ".faster { color: #00704f; font-weight: 600; }\n"    \
    ".sides { width: 40%; min-width: 160px; }\n"         \
    ".sides .stacked { height: 10px; margin: 2px 0; }\n" \
    ".legend span { display: inline-flex; align-items: center; gap: 5px; }\n"

static void write_markup_text(struct writer *out, const char *text)
{
    while (*text) {
        size_t size = strcspn(text, "<>&\"");

        write_escaped(out, text, size, ESCAPE_TERMINAL);
        text += size;
        if (*text)
            print(out, "&#%d;", *text++);
    }
}

static void write_element(struct writer *out, const char *tag, const char *class, const char *text)
{
    print(out, "<%s class=\"%s\">", tag, class);
    write_markup_text(out, text);
    print(out, "</%s>", tag);
}

static uint64_t time_in_stage(const struct measure *measure, enum stage stage)
{
    uint64_t ns = 0;

    vec_for_each (part, &measure->parts)
        ns += part->stage == stage ? batched_total(&part->ns) : 0;
    return ns / measure->latency.count;
}

/* The mean call before and after, on one scale. */
static void write_bars(struct writer *out, const struct pairing *pairing)
{
    uint64_t longest_ns =
        MAX(measure_mean_ns(pairing->measures[BEFORE]), measure_mean_ns(pairing->measures[AFTER]));

    write_literal(out, "<td class=\"sides\">");
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        write_literal(out, "<div class=\"stacked\">");
        for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
            uint64_t ns = time_in_stage(pairing->measures[side], stage);
            const char *name = name_of(&stage_names, stage);

            if (ns)
                print(out,
                      "<div class=\"stage-%s\" style=\"width:%.2f%%\" title=\"%s: %s %s\"></div>",
                      name, 100.0 * (double)ns / (double)MAX(longest_ns, 1),
                      side == BEFORE ? "before" : "after", name, format_duration(ns).text);
        }
        write_literal(out, "</div>");
    }
    write_literal(out, "</td>");
}

static void write_legend(struct writer *out, const struct sheet *sheet)
{
    write_literal(out, "<div class=\"legend\">");
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
        const char *name = name_of(&stage_names, stage);
        uint64_t ns = 0;

        vec_for_each (row, &sheet->rows)
            for (enum side side = BEFORE; row->pairing && side < SIDE_COUNT; side++)
                ns += time_in_stage(row->pairing->measures[side], stage);
        if (ns)
            print(out, "<span><i class=\"swatch stage-%s\"></i>%s</span>", name, name);
    }
    write_literal(out, "</div>");
}

static void write_sheet_row(struct writer *out, const struct sheet *sheet,
                            const struct sheet_row *row)
{
    static const char *const last_classes[] = {"number", "number slower", "number faster"};

    write_literal(out, "<tr>");
    for (size_t i = 0; sheet->headings[i]; i++) {
        const char *class = last_classes[sheet->headings[i + 1] ? TREND_SAME : row->trend];

        write_element(out, "td", i < sheet->names ? "" : class, row->cells[i]);
    }
    if (row->pairing)
        write_bars(out, row->pairing);
    write_literal(out, "</tr>\n");
}

static void write_sheet(struct writer *out, const struct sheet *sheet)
{
    write_literal(out, "<section><div class=\"heading\">");
    write_element(out, "h2", "", sheet->title);
    write_legend(out, sheet);
    write_literal(out, "</div>\n<table><thead><tr>");
    for (size_t i = 0; sheet->headings[i]; i++)
        write_element(out, "th", i < sheet->names ? "" : "number", sheet->headings[i]);
    if (sheet->rows.items->pairing)
        write_element(out, "th", "", "THE MEAN BY STAGE: BEFORE, THEN AFTER");
    write_literal(out, "</tr></thead><tbody>\n");
    vec_for_each (row, &sheet->rows)
        write_sheet_row(out, sheet, row);
    write_literal(out, "</tbody></table></section>\n");
}

void comparison_write_html(struct writer *out, const struct comparison *comparison,
                           const char *const names[SIDE_COUNT])
{
    struct sheet sheets[SHEET_COUNT];

    write_literal(out, PAGE_HEAD);
    write_page_styles(out);
    write_literal(out,
                  OWN_STYLES "</style>\n</head>\n<body>\n"
                             "<h1><span class=\"brand\">iotrail</span>compare</h1>\n<section>");
    write_element(out, "p", "verdict", comparison_sentence(comparison).text);
    write_literal(out, "</section>\n<div class=\"pair\">");
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        write_literal(out, "<section>");
        write_element(out, "h2", "", side == BEFORE ? "Before" : "After");
        write_element(out, "p", "", names[side]);
        write_element(out, "p", "remark", trace_caption(comparison->digests[side]).text);
        write_literal(out, "</section>");
    }
    write_literal(out, "</div>\n");
    sheets_make(sheets, comparison);
    for (size_t i = 0; i < SHEET_COUNT; i++)
        if (sheets[i].rows.count)
            write_sheet(out, &sheets[i]);
    sheets_free(sheets);
    write_literal(out, "</body>\n</html>\n");
}
