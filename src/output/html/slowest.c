/* The calls that can be opened; or the slowest I/Os of a trace that has no calls. */
#include "output/format/fields/io_rows.h"
#include "output/html/parts.h"
#include "select/io_timing.h"

enum {
    SLOWEST_SHOWN = 128,
    /* The slowest of each slice of time and of each process too, so that any view has some. */
    SLICES = 128,
    PROCESSES = 64,
    FLAMES_WITH_EXAMPLE = 32,
};

struct chooser {
    const struct report *report;
    size_t slowest_left;
    size_t slice_count;
    size_t process_limit;
    bool slice_taken[SLICES];
    const struct process *processes[PROCESSES];
    size_t process_count;
};

/* Each call's detail is cut first, and then, by turns, both. */
static struct chooser chooser_for(const struct part_job *job)
{
    unsigned cuts = job->cuts ? job->cuts - 1 : 0;

    return (struct chooser){job->html->report, MAX(SLOWEST_SHOWN >> cuts, 1),
                            MAX(SLICES >> cuts, 1), PROCESSES >> cuts};
}

static bool take_process(struct chooser *chooser, const struct process *process)
{
    for (size_t i = 0; i < chooser->process_count; i++)
        if (chooser->processes[i] == process)
            return false;
    if (chooser->process_count == chooser->process_limit)
        return false;
    chooser->processes[chooser->process_count++] = process;
    return true;
}

/* Ask in order, slowest first. `process` may be NULL. */
static bool choose(struct chooser *chooser, uint64_t start_ns, const struct process *process)
{
    const struct report *report = chooser->report;
    uint64_t slice = (MAX(start_ns, report->start_ns) - report->start_ns) /
                     (report->duration_ns / chooser->slice_count + 1);
    bool *taken = &chooser->slice_taken[MIN(slice, chooser->slice_count - 1)];
    bool chosen = take_process(chooser, process) || chooser->slowest_left || !*taken;

    chooser->slowest_left -= chooser->slowest_left != 0;
    *taken = true;
    return chosen;
}

/* Whether another part of the page leads to it. */
static bool is_linked(const struct part_job *job, uint64_t id)
{
    const struct html_report *html = job->html;

    vec_for_each (finding, &html->report->findings)
        if (finding->calls.count && finding->calls.ids[0] == id)
            return true;
    vec_for_each (row, &html->profile_rows.rows)
        if (row->examples.ids[0] == id && page_shows_row(&html->profile_rows, row, job->cuts))
            return true;
    for (size_t i = 0; i < MIN(html->flames.all.count, (size_t)FLAMES_WITH_EXAMPLE >> job->cuts);
         i++)
        if (html->flames.all.items[i]->example_id == id)
            return true;
    return false;
}

static void write_once(const struct part_job *job, struct map *written, struct slow_call *slow)
{
    if (!map_get(written, slow->call->id))
        opened_call_write(job, slow);
    map_put(written, slow->call->id, slow);
}

static size_t write_calls(const struct part_job *job)
{
    struct chooser chooser = chooser_for(job);
    struct map written = {0};
    size_t count;
    struct slow_call *const *calls = slowest_calls(job->html->slowest, &count);

    for (size_t i = 0; i < count; i++) {
        const struct call *call = calls[i]->call;

        if (choose(&chooser, call->start_ns, call->thread->process) || is_linked(job, call->id))
            write_once(job, &written, calls[i]);
    }
    vec_for_each (example, &job->html->examples.kept)
        if (is_linked(job, example->slow->call->id))
            write_once(job, &written, example->slow);
    map_free(&written);
    return count;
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
        const struct process *submitter = slow->io.submitter ? slow->io.submitter->process : NULL;

        if (!choose(&chooser, io_first_seen_ns(&slow->io),
                    slow->owner.process ? slow->owner.process : submitter))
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

    bool has_calls = write_calls(job);

    json_end_array(json);
    json_begin_array(json, "ios");
    if (!has_calls)
        write_ios(job);
    json_end_array(json);
}
