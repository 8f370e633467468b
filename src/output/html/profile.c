/* Where the calls' time went: by reason and culprit, the tail beside the median, and by stack. */
#include "output/html/parts.h"
#include "stats/calls/contrast.h"
#include "wording/template.h"

enum {
    MAX_PORTIONS = 12,
    MAX_STACKS = 4096,
};

void cause_fields_write(struct json *json, const struct reason *reason,
                        const struct culprit *culprit, bool others)
{
    struct phrase name = phrase_culprit(culprit);

    json_string(json, "reason", reason->id);
    json_string(json, "stage", name_of(&stage_names, reason->stage));
    json_string(json, "culprit", name.text[0] ? name.text : others ? "(others)" : NULL);
}

bool page_shows_row(const struct profile_rows *rows, const struct profile_row *row, unsigned cuts)
{
    size_t limit = MAX(MAX_PAGE_ROWS >> cuts, 1);

    return (size_t)(row - rows->rows.items) < limit || row->tail_ns > rows->tail_ns / limit;
}

static void write_rows(const struct part_job *job)
{
    const struct profile_rows *rows = &job->html->profile_rows;
    struct json *json = job->json;

    json_unsigned(json, "total_ns", rows->total_ns);
    json_unsigned(json, "tail_ns", rows->tail_ns);
    json_unsigned(json, "row_count", rows->rows.count);
    json_begin_array(json, "rows");
    vec_for_each (row, &rows->rows) {
        if (!page_shows_row(rows, row, job->cuts))
            continue;
        json_begin_object(json, NULL);
        cause_fields_write(json, row->reason, &row->culprit, row->others);
        json_string(json, "text", row->reason->text);
        json_unsigned(json, "calls", row->calls);
        json_unsigned(json, "total_ns", row->total_ns);
        json_unsigned(json, "tail_ns", row->tail_ns);
        json_ids(json, "examples", row->examples.ids, row->examples.count);
        json_end_object(json);
    }
    json_end_array(json);
}

/* The largest causes of one type of call, in its tail or in its faster half. */
static void write_side(const struct part_job *job, const struct profile_rows *rows,
                       const struct contrast *contrast, bool of_tail)
{
    const struct leading_cause *leader = of_tail ? &contrast->tail : &contrast->typical;
    struct ranking largest = {MAX(MAX_PORTIONS >> job->cuts, 1), sizeof(struct profile_row)};
    struct json *json = job->json;
    uint64_t total_ns = 0;

    vec_for_each (row, &rows->rows) {
        uint64_t ns = row->call_type != contrast->call_type ? 0
                      : of_tail                             ? row->tail_ns
                                                            : row->typical_ns;

        total_ns += ns;
        if (ns && ranking_admits(&largest, ns))
            *(struct profile_row *)ranking_insert(&largest, ns) = *row;
    }
    ranking_sort(&largest);
    json_begin_object(json, of_tail ? "tail" : "typical");
    json_unsigned(json, "latency_ns", of_tail ? contrast->p99_ns : contrast->p50_ns);
    if (leader->reason) {
        json_begin_object(json, "leader");
        cause_fields_write(json, leader->reason, &leader->culprit, false);
        json_real(json, "share", leader->share);
        json_real(json, "culprit_share", leader->culprit_share);
        json_bool(json, "several", leader->several);
        json_end_object(json);
    }
    json_unsigned(json, "total_ns", total_ns);
    json_begin_array(json, "portions");
    vec_for_each (rank, &largest.ranks) {
        const struct profile_row *row = rank->item;

        json_begin_object(json, NULL);
        cause_fields_write(json, row->reason, &row->culprit, row->others);
        json_unsigned(json, "ns", rank->key);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
    ranking_free(&largest);
}

void part_profile(const struct part_job *job)
{
    const struct profile *profile = &job->html->report->profile;
    struct profile_rows by_call = profile_rows(profile, KEYS_DEFAULT | KEY_BIT(KEY_CALL));
    struct json *json = job->json;
    struct contrasts contrasts;

    profile_contrasts(profile, &contrasts);
    json_unsigned(json, "calls", profile->calls);
    write_rows(job);
    json_begin_array(json, "contrasts");
    for (size_t i = 0; i < contrasts.count; i++) {
        const struct contrast *contrast = &contrasts.items[i];

        json_begin_object(json, NULL);
        json_string(json, "call", name_of(&call_type_names, contrast->call_type));
        json_unsigned(json, "count", contrast->calls);
        write_side(job, &by_call, contrast, false);
        write_side(job, &by_call, contrast, true);
        json_end_object(json);
    }
    json_end_array(json);
    vec_free(&by_call.rows);
}

void user_stack_write(struct json *json, const char *key, const struct user_stack *stack,
                      size_t limit)
{
    json_begin_array(json, key);
    for (size_t i = 0; stack && i < MIN(stack->depth, limit); i++)
        json_string(json, NULL, stack->frames[i]);
    if (stack && stack->depth > limit)
        json_string(json, NULL, "...");
    json_end_array(json);
}

void part_flames(const struct part_job *job)
{
    const struct flames *flames = &job->html->flames;
    size_t count = MIN(flames->all.count, (size_t)MAX_STACKS >> job->cuts);
    uint64_t left_out_ns = flames->left_out_ns;
    struct json *json = job->json;
    struct map written = {0};

    json_begin_array(json, "flames");
    for (size_t i = 0; i < count; i++) {
        struct flame *flame = flames->all.items[i];

        json_begin_object(json, NULL);
        json_string(json, "comm", flame->process->comm);
        json_unsigned(json, "stack", flame->stack->index);
        if (!map_get(&written, flame->stack->index))
            user_stack_write(json, "frames", flame->stack, flame->stack->depth);
        map_put(&written, flame->stack->index, flame);
        json_string(json, "call", name_of(&call_type_names, flame->call_type));
        cause_fields_write(json, flame->reason, &flame->culprit, false);
        json_unsigned(json, "total_ns", flame->total_ns);
        json_unsigned(json, "example", flame->example_id);
        json_end_object(json);
    }
    json_end_array(json);
    for (size_t i = count; i < flames->all.count; i++)
        left_out_ns += flames->all.items[i]->total_ns;
    json_unsigned(json, "left_out_ns", left_out_ns);
    map_free(&written);
}
