/* The slowest calls, each with its tree; or the slowest I/Os of a trace that has no calls. */
#include "explain/blame.h"
#include "output/format/fields/io_rows.h"
#include "output/html/parts.h"
#include "output/why/call_rows.h"
#include "output/why/call_tree.h"
#include "select/io_timing.h"

enum {
    SLOWEST_SHOWN = 128,
    /* The slowest of each slice of time is shown too, so that a narrowed page has some. */
    SLICES = 128,
    LINES_PER_SECTION = 256,
};

struct chooser {
    const struct report *report;
    size_t slowest_left;
    size_t slice_count;
    bool slice_taken[SLICES];
};

/* Trees are cut first, and then, by turns, both. */
static struct chooser chooser_for(const struct part_job *job)
{
    unsigned cuts = job->cuts ? job->cuts - 1 : 0;

    return (struct chooser){job->html->report, MAX(SLOWEST_SHOWN >> cuts, 1),
                            MAX(SLICES >> cuts, 1)};
}

/* Ask in order, slowest first. */
static bool choose(struct chooser *chooser, uint64_t start_ns)
{
    const struct report *report = chooser->report;
    uint64_t slice = (MAX(start_ns, report->start_ns) - report->start_ns) /
                     (report->duration_ns / chooser->slice_count + 1);
    bool *taken = &chooser->slice_taken[MIN(slice, chooser->slice_count - 1)];
    bool chosen = chooser->slowest_left || !*taken;

    chooser->slowest_left -= chooser->slowest_left != 0;
    *taken = true;
    return chosen;
}

static bool leads_a_finding(const struct report *report, uint64_t id)
{
    vec_for_each (finding, &report->findings)
        if (finding->calls.count && finding->calls.ids[0] == id)
            return true;
    return false;
}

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

static void write_call(const struct part_job *job, const struct slow_call *slow)
{
    struct json *json = job->json;
    struct tree_writer tree = {json, LINES_PER_SECTION >> (job->cuts + 1) / 2};
    struct slow_call without_ios = *slow;
    struct table table;

    without_ios.ios.count = 0; /* there may be thousands, and the tree names them */
    json_begin_object(json, NULL);
    call_table_init(&table, json->out, FORMAT_JSON);
    table_place_within(&table, json, "row");
    call_table_write(&table, &without_ios);
    json_begin_object(json, "notes");
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++)
        if (slow->explanation.stages[stage])
            json_string(json, name_of(&stage_names, stage),
                        main_cause(&slow->explanation.breakdown, stage)->reason->text);
    json_end_object(json);
    json_begin_array(json, "tree");
    call_tree_walk(slow, model_audit(job->html->report->scope.model)->duration_ns, write_tree_line,
                   &tree);
    json_end_array(json);
    json_unsigned(json, "lines_left_out", tree.left_out);
    json_end_object(json);
}

static void write_calls(const struct part_job *job)
{
    struct chooser chooser = chooser_for(job);
    size_t count;
    struct slow_call *const *calls = slowest_calls(job->html->slowest, &count);

    for (size_t i = 0; i < count; i++)
        if (choose(&chooser, calls[i]->call->start_ns) ||
            leads_a_finding(chooser.report, calls[i]->call->id))
            write_call(job, calls[i]);
}

static void write_ios(const struct part_job *job)
{
    uint64_t now_ns = model_audit(job->html->report->scope.model)->duration_ns;
    struct chooser chooser = chooser_for(job);
    struct json *json = job->json;
    struct table table;

    io_table_init(&table, json->out, FORMAT_JSON);
    table_place_within(&table, json, "row");
    vec_for_each (rank, &job->html->ios.ranking.ranks) {
        struct slow_io *slow = rank->item;
        struct io_links links = {.owners = {&slow->owner, slow->owner.bytes != 0}};

        if (!choose(&chooser, io_first_seen_ns(&slow->io)))
            continue;
        json_begin_object(json, NULL);
        json_unsigned(json, "start_ns", io_first_seen_ns(&slow->io));
        json_unsigned(json, "latency_ns", rank->key);
        io_table_write(&table, &slow->io, &links, now_ns);
        json_end_object(json);
    }
}

void part_slowest(const struct part_job *job)
{
    uint64_t calls_seen = slowest_calls_seen(job->html->slowest);
    struct json *json = job->json;

    json_unsigned(json, "seen", calls_seen ? calls_seen : job->html->ios.seen);
    json_unsigned(json, "unbroken", chooser_for(job).slowest_left);
    json_begin_array(json, "calls");
    write_calls(job);
    json_end_array(json);
    json_begin_array(json, "ios");
    if (!calls_seen)
        write_ios(job);
    json_end_array(json);
}
