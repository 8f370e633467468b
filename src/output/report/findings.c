#include <inttypes.h>

#include "output/format/fields/culprit_fields.h"
#include "output/format/terminal.h"
#include "output/report/page.h"
#include "wording/findings.h"
#include "wording/verdict.h"

enum {
    TEXT_COLUMN = 5,
    ADVICE_COLUMN = 10,
};

static void print_finding(const struct page *page, const struct finding *finding, size_t number,
                          struct map *given)
{
    struct writer *out = page->out;
    struct sentence advice = advice_once(given, finding_advice(finding), number);

    print_paragraph(out, print(out, "%3zu.", number), TEXT_COLUMN, "%s",
                    finding_text(page->report, finding).text);
    if (*advice.text)
        print_paragraph(out, print_styled(out, STYLE_DIM, "     Try:"), ADVICE_COLUMN, "%s",
                        advice.text);
    if (!finding->calls.count || !page->trace_word)
        return;
    print_styled(out, STYLE_DIM, "     See:");
    print_line(out, " iotrail why --call %" PRIu64 " %s", finding->calls.ids[0], page->trace_word);
}

void section_findings_text(const struct page *page)
{
    const finding_list *findings = &page->report->findings;
    struct map given = {0};

    print_heading(page->out, "Findings");
    for (size_t i = 0; i < findings->count; i++)
        print_finding(page, &findings->items[i], i + 1, &given);
    map_free_with_values(&given);
    if (!findings->count)
        print_line(page->out, "  None: nothing failed, hung or waited long enough to act on.");
}

static void write_calls(struct json *json, const char *key, const void *data)
{
    const struct finding *finding = data;

    json_ids(json, key, finding->calls.ids, finding->calls.count);
}

void section_findings_json(const struct page *page)
{
    static const struct column columns[] = {
        {"kind"},   {"text"},    {"advice"}, CULPRIT_COLUMNS, {"calls", .write_json = write_calls},
        {"reason"}, {"lost_ns"},
    };
    struct table table;

    page_begin_table(page, &table, "findings", NULL, columns, ARRAY_SIZE(columns));
    vec_for_each (finding, &page->report->findings) {
        bool is_of_calls = finding->kind == FINDING_WAITS || finding->kind == FINDING_STUCK_CALLS;
        struct sentence text = finding_text(page->report, finding);
        struct sentence advice = finding_advice(finding);
        struct cell cells[ARRAY_SIZE(columns)] = {
            cell_string(finding_kind_name(finding)),
            cell_string(text.text),
            cell_string(advice.text),
            CULPRIT_CELLS(&finding->culprit),
            cell_nested(finding),
            cell_string(is_of_calls ? finding->waits.worst->cause.reason->id : NULL),
            cell_time(CELL_DURATION, is_of_calls ? finding->waits.thread_ns : NO_TIME),
        };

        table_write_row(&table, cells);
    }
    page_end_table(page);
}
