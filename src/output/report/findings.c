#include <inttypes.h>

#include "output/format/terminal.h"
#include "output/report/page.h"

enum {
    TEXT_COLUMN = 5,
    ADVICE_COLUMN = 10,
};

static bool advice_is_new(const finding_list *findings, const struct finding *finding)
{
    for (const struct finding *earlier = findings->items; earlier < finding; earlier++)
        if (earlier->advice == finding->advice)
            return false;
    return finding->advice;
}

static void print_finding(const struct page *page, const struct finding *finding, size_t number)
{
    struct writer *out = page->out;

    print_paragraph(out, print(out, "%3zu.", number), TEXT_COLUMN, "%s", finding->text);
    if (advice_is_new(&page->report->findings, finding))
        print_paragraph(out, print_styled(out, STYLE_DIM, "     Try:"), ADVICE_COLUMN, "%s",
                        finding->advice);
    if (!finding->call_count || !page->trace_word)
        return;
    print_styled(out, STYLE_DIM, "     See:");
    print_line(out, " iotrail why --call %" PRIu64 " %s", finding->calls[0], page->trace_word);
}

void section_findings_text(const struct page *page)
{
    const finding_list *findings = &page->report->findings;

    print_heading(page->out, "Findings");
    for (size_t i = 0; i < findings->count; i++)
        print_finding(page, &findings->items[i], i + 1);
    if (!findings->count)
        print_line(page->out,
                   "  None: the selection holds no calls, and no I/O that could be timed.");
}

static void write_calls(struct json *json, const char *key, const void *data)
{
    const struct finding *finding = data;

    json_ids(json, key, finding->calls, finding->call_count);
}

void section_findings_json(const struct page *page)
{
    static const struct column columns[] = {
        {"kind"},
        {"text"},
        {"advice"},
        {"culprit.kind"},
        {"culprit.name"},
        {"culprit.pid"},
        {"calls", .write_json = write_calls},
    };
    struct table table;

    page_begin_table(page, &table, "findings", NULL, columns, ARRAY_SIZE(columns));
    vec_for_each (finding, &page->report->findings) {
        const struct culprit *culprit = &finding->culprit;
        struct cell cells[ARRAY_SIZE(columns)] = {
            cell_string(finding->kind),
            cell_string(finding->text),
            cell_string(finding->advice),
            cell_string(culprit_kind(culprit)),
            cell_string(culprit_name(culprit)),
            cell_id(culprit->process ? culprit->process->pid : 0),
            cell_nested(finding),
        };

        table_write_row(&table, cells);
    }
    page_end_table(page);
}
