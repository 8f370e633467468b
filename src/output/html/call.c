/* One call as the page opens it: its row of `why`, its segments by cause, its stack and its tree.
 */
#include "output/format/fields/call_rows.h"
#include "output/html/parts.h"
#include "output/why/call_tree.h"
#include "wording/verdict.h"

enum {
    LINES_PER_SECTION = 256,
    MAX_SEGMENTS = 256,
    MAX_CAUSES = 64,
    MAX_FRAMES = 64,
};

struct tree_writer {
    struct json *json;
    size_t section_limit;
    size_t section_lines;
    uint64_t left_out;
};

static void write_tree_line(void *context, const struct tree_line *line)
{
    struct tree_writer *writer = context;
    struct json *json = writer->json;
    const struct tree_span *span = &line->span;

    writer->section_lines = line->branch.depth ? writer->section_lines + 1 : 0;
    if (writer->section_lines > writer->section_limit) {
        writer->left_out++;
        return;
    }
    json_begin_array(json, NULL);
    json_unsigned(json, NULL, line->branch.depth);
    json_string(json, NULL, line->label);
    json_string(json, NULL, line->trouble);
    json_bool(json, NULL, line->is_flush);
    json_observed(json, NULL, span->from_ns != NO_TIME, span->from_ns);
    json_observed(json, NULL, span->issue_ns != NO_TIME, span->issue_ns);
    json_observed(json, NULL, span->from_ns != NO_TIME, span->to_ns);
    json_end_array(json);
}

static size_t index_of_total(const cause_totals *totals, const struct cause *cause)
{
    size_t i = 0;

    while (i < totals->count &&
           !(totals->items[i].largest->reason == cause->reason &&
             culprits_equal(&totals->items[i].largest->culprit, &cause->culprit)))
        i++;
    return i;
}

static void write_segments(struct json *json, const struct slow_call *slow,
                           const cause_totals *totals, size_t limit)
{
    const struct explanation *explanation = &slow->explanation;
    struct ranking longest = {limit, sizeof(struct segment)};

    vec_for_each (segment, &explanation->breakdown.segments)
        if (ranking_admits(&longest, span_ns(segment->span)))
            *(struct segment *)ranking_insert(&longest, span_ns(segment->span)) = *segment;
    json_bool(json, "segments_cut", explanation->breakdown.segments.count > limit);
    json_begin_array(json, "segments");
    vec_for_each (rank, &longest.ranks) {
        const struct segment *segment = rank->item;

        json_begin_array(json, NULL);
        json_unsigned(json, NULL, segment->span.from_ns - slow->call->start_ns);
        json_unsigned(json, NULL, rank->key);
        json_unsigned(json, NULL, index_of_total(totals, segment_cause(explanation, segment)));
        json_string(json, NULL, certainty_name(segment->basis));
        json_end_array(json);
    }
    json_end_array(json);
    ranking_free(&longest);
}

static void write_causes(struct json *json, const struct slow_call *slow, unsigned halvings)
{
    cause_totals totals = explanation_totals(&slow->explanation, true);

    json_begin_array(json, "causes");
    for (size_t i = 0; i < MIN(totals.count, (size_t)MAX_CAUSES >> halvings); i++) {
        const struct cause *cause = totals.items[i].largest;

        json_begin_object(json, NULL);
        cause_fields_write(json, cause->reason, &cause->culprit, false);
        json_unsigned(json, "total_ns", totals.items[i].total_ns);
        json_string(json, "certainty", certainty_name(cause->basis));
        json_string(json, "text", cause->reason->text);
        json_end_object(json);
    }
    json_end_array(json);
    write_segments(json, slow, &totals, MAX_SEGMENTS >> halvings);
    vec_free(&totals);
}

void opened_call_write(const struct part_job *job, const struct slow_call *slow)
{
    unsigned halvings = (job->cuts + 1) / 2;
    struct json *json = job->json;
    struct tree_writer tree = {json, LINES_PER_SECTION >> halvings};
    struct slow_call brief = *slow;
    struct table table;

    /* There may be thousands of each, and they are written below within limits. */
    brief.ios.count = brief.explanation.breakdown.segments.count = 0;
    json_begin_object(json, NULL);
    call_table_init(&table, json->out, FORMAT_JSON);
    table_place_within(&table, json, "row");
    call_table_write(&table, &brief);
    write_causes(json, slow, halvings);
    user_stack_write(json, "stack", slow->call->user_stack, MAX_FRAMES >> halvings);
    json_begin_array(json, "tree");
    call_tree_walk(slow, model_audit(job->html->report->scope.model)->duration_ns, SIZE_MAX,
                   write_tree_line, &tree);
    json_end_array(json);
    json_unsigned(json, "lines_left_out", tree.left_out);
    json_end_object(json);
}
