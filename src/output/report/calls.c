/* The calls: their tails, where their time went, and their latency by type and over time. */
#include "output/format/fields/culprit_fields.h"
#include "output/format/terminal.h"
#include "output/profile/profile_table.h"
#include "output/profile/profile_text.h"
#include "output/report/page.h"
#include "wording/profile.h"

void section_tails_text(const struct page *page)
{
    struct contrasts contrasts;

    profile_contrasts(&page->report->profile, &contrasts);
    if (contrasts.count)
        write_char(page->out, '\n');
    contrasts_print(page->out, &contrasts);
}

static void write_leading_cause(struct json *json, const char *key, const void *data)
{
    const struct leading_cause *cause = data;

    json_begin_object(json, key);
    json_string(json, "reason", cause->reason ? cause->reason->id : NULL);
    json_real(json, "share", cause->share);
    json_culprit(json, "culprit", &cause->culprit);
    json_real(json, "culprit_share",
              culprit_is_known(&cause->culprit) ? cause->culprit_share : NAN);
    json_end_object(json);
}

void section_tails_json(const struct page *page)
{
    static const struct column columns[] = {
        {"call"},
        {"calls"},
        {"total_ns"},
        {"p50_ns"},
        {"p99_ns"},
        {"typical", .write_json = write_leading_cause},
        {"tail", .write_json = write_leading_cause},
        {"text"},
    };
    struct contrasts contrasts;
    struct table table;

    profile_contrasts(&page->report->profile, &contrasts);
    page_begin_table(page, &table, "tails", NULL, columns, ARRAY_SIZE(columns));
    for (size_t i = 0; i < contrasts.count; i++) {
        const struct contrast *contrast = &contrasts.items[i];
        struct sentence text = contrast_sentence(contrast);
        struct cell cells[ARRAY_SIZE(columns)] = {
            cell_string(name_of(&call_type_names, contrast->call_type)),
            cell_number(CELL_COUNT, contrast->calls),
            cell_number(CELL_DURATION, contrast->total_ns),
            cell_number(CELL_DURATION, contrast->p50_ns),
            cell_number(CELL_DURATION, contrast->p99_ns),
            cell_nested(&contrast->typical),
            cell_nested(&contrast->tail),
            cell_string(text.text),
        };

        table_write_row(&table, cells);
    }
    page_end_table(page);
}

void section_profile(const struct page *page)
{
    struct profile_rows rows = profile_rows(&page->report->profile, KEYS_DEFAULT);
    struct profile_columns columns = profile_columns(KEYS_DEFAULT);
    const char *heading = "Where the calls' time went; the tail is the calls from p99 up";
    struct table table;

    page_begin_table(page, &table, "profile", rows.rows.count ? heading : NULL, columns.items,
                     columns.count);
    if (page->json) {
        vec_for_each (row, &rows.rows)
            profile_table_write(&table, &rows, row);
    } else {
        profile_print_rows(&table, &rows, page->top);
    }
    page_end_table(page);
    vec_free(&rows.rows);
}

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

/* The counts are of the whole trace, and cannot be narrowed. */
void section_metadata_calls(const struct page *page)
{
    static const struct column columns[] = {
        {"call", "CALL", -15}, {"made", "MADE", 11}, {"stored", "STORED", 11}};
    const struct scope *scope = &page->report->scope;
    const struct selection_options *window = selection_options(scope->selection);
    const uint64_t *made = model_audit(scope->model)->quiet_calls;
    bool is_whole =
        !selection_narrows_calls(scope->selection) && !window->from_ns && window->to_ns == NO_TIME;
    const char *heading = NULL;
    struct table table;

    for (unsigned type = 0; is_whole && type < CALL_TYPE_COUNT; type++)
        if (made[type])
            heading =
                "Metadata calls on any filesystem; only those that slept or did I/O are stored";
    page_begin_table(page, &table, "metadata_calls", heading, columns, ARRAY_SIZE(columns));
    for (unsigned type = 0; is_whole && type < CALL_TYPE_COUNT; type++) {
        struct cell cells[ARRAY_SIZE(columns)] = {
            cell_string(name_of(&call_type_names, type)),
            cell_number(CELL_COUNT, made[type]),
            cell_number(CELL_COUNT, page->report->calls.types[type].count),
        };

        if (made[type])
            table_write_row(&table, cells);
    }
    page_end_table(page);
}

static void write_step_causes(struct json *json, const char *key, const void *data)
{
    const struct call_step *step = data;

    json_begin_array(json, key);
    for (size_t i = 0; i < STEP_CAUSES && step->causes[i].reason; i++) {
        json_begin_object(json, NULL);
        json_string(json, "reason", step->causes[i].reason->id);
        json_culprit(json, "culprit", &step->causes[i].culprit);
        json_unsigned(json, "total_ns", step->causes[i].total_ns);
        json_end_object(json);
    }
    json_end_array(json);
}

static void print_step_cause(struct writer *out, const void *data)
{
    const struct call_step *step = data;
    const struct step_cause *cause = step->causes;
    const char *culprit = culprit_name(&cause->culprit);

    if (cause->reason)
        print(out, "%4s %s%s%s", format_share(ratio(cause->total_ns, step->total_ns)).text,
              cause->reason->id, culprit ? ", " : "", culprit ? culprit : "");
}

/* Text has only the types that hold at least this part of all the time. */
enum {
    SERIES_DIVISOR = 50
};

void section_call_series(const struct page *page)
{
    static const struct column columns[] = {
        {"time_ns"},          {NULL, "TIME", -12},
        {"call", "CALL", -9}, {"calls", "CALLS", 8},
        {"total_ns"},         {"p50_ns", "P50", 9},
        {"p99_ns", "P99", 9}, {"max_ns", "MAX", 9},
        {"slowest"},          {"causes", "MOSTLY", 0, write_step_causes, print_step_cause},
    };
    const struct report *report = page->report;
    const struct call_series *series = &report->call_series;
    uint64_t type_ns[CALL_TYPE_COUNT] = {0};
    struct table table;

    vec_for_each (step, &series->steps)
        type_ns[step->call_type] += step->total_ns;
    page_begin_table(page, &table, "call_series", series->steps.count ? "Calls over time" : NULL,
                     columns, ARRAY_SIZE(columns));
    vec_for_each (step, &series->steps) {
        uint64_t time_ns = report->start_ns + step->step * series->step_ns;
        struct short_text moment = format_moment(model_info(report->scope.model), time_ns);
        struct cell cells[ARRAY_SIZE(columns)] = {
            cell_number(CELL_MOMENT, time_ns),
            cell_string(moment.text),
            cell_string(name_of(&call_type_names, step->call_type)),
            cell_number(CELL_COUNT, step->calls),
            cell_number(CELL_DURATION, step->total_ns),
            cell_number(CELL_DURATION, step->p50_ns),
            cell_number(CELL_DURATION, step->p99_ns),
            cell_number(CELL_DURATION, step->max_ns),
            cell_id(step->slowest_id),
            cell_nested(step),
        };

        if (page->json || type_ns[step->call_type] >= report->profile.total_ns / SERIES_DIVISOR)
            table_write_row(&table, cells);
    }
    page_end_table(page);
}
