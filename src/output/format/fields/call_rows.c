#include "output/format/fields/call_rows.h"

#include "output/format/fields/call_code.h"
#include "output/format/fields/culprit_fields.h"
#include "select/call_outcome.h"
#include "wording/verdict.h"

enum {
    ID,
    TIME,
    CALL,
    API,
    PID,
    TID,
    COMM,
    PATH,
    OFFSET,
    BYTES,
    RESULT,
    TOTAL,
    TO_BLOCK,
    WRITTEN,
    DURABLE,
    FIRST_STAGE,
    CAUSE = FIRST_STAGE + STAGE_COUNT,
    CULPRIT,
    VERDICT = CULPRIT + CULPRIT_COLUMN_COUNT,
    ADVICE,
    IOS,
    CHAIN,
    CYCLE,
    COMPLETION,
    INFERRED,
    REASON,
    CERTAINTY,
    SEGMENTS,
    CULPRITS,
    STACK,
    CULPRIT_STACK,
    COLUMN_COUNT
};

static void write_ios(struct json *json, const char *key, const void *data)
{
    const struct slow_call *slow = data;

    json_ids(json, key, slow->ios.items, slow->ios.count);
}

static void write_chain(struct json *json, const char *key, const void *data)
{
    const struct explanation *explanation = data;

    json_begin_array(json, key);
    for (const struct cause *cause = explanation->main; cause && cause->next; cause = cause->next) {
        const struct cause *link = cause->next;
        const struct thread *thread = link->thread;

        json_begin_object(json, NULL);
        json_string(json, "comm", thread->comm[0] ? thread->comm : NULL);
        json_observed(json, "pid", thread->process->pid, thread->process->pid);
        json_observed(json, "tid", thread->tid, thread->tid);
        json_string(json, "call",
                    link->call_type != CALL_UNKNOWN ? name_of(&call_type_names, link->call_type)
                                                    : NULL);
        json_string(json, "cause", name_of(&stage_names, link->reason->stage));
        json_string(json, "reason", link->reason->id);
        json_unsigned(json, "total_ns", cause->followed_ns);
        json_string(json, "text", link_sentence(cause).text);
        json_end_object(json);
    }
    json_end_array(json);
}

void segment_table_init(struct table *table, struct writer *out, enum table_format format)
{
    static const struct column columns[] = {{"time_ns"},   {"total_ns"}, {"stage"},      {"reason"},
                                            {"certainty"}, {"device"},   CULPRIT_COLUMNS};

    table_init(table, out, format, columns, ARRAY_SIZE(columns));
}

void segment_table_write(struct table *table, const struct explanation *explanation,
                         const struct segment *segment)
{
    const struct cause *cause = segment_cause(explanation, segment);
    const struct cell cells[] = {
        cell_number(CELL_MOMENT, segment->span.from_ns),
        cell_number(CELL_DURATION, span_ns(segment->span)),
        cell_string(name_of(&stage_names, cause->reason->stage)),
        cell_string(cause->reason->id),
        cell_string(certainty_name(segment->basis)),
        cell_string(cause->device ? cause->device->name : NULL),
        CULPRIT_CELLS(&cause->culprit),
    };

    table_write_row(table, cells);
}

static void write_segments(struct json *json, const char *key, const void *data)
{
    const struct explanation *explanation = data;
    struct table table;

    segment_table_init(&table, json->out, FORMAT_JSON);
    table_nest(&table, json, NULL);
    json_begin_array(json, key);
    vec_for_each (segment, &explanation->breakdown.segments)
        segment_table_write(&table, explanation, segment);
    json_end_array(json);
}

static void write_culprits(struct json *json, const char *key, const void *data)
{
    cause_totals totals = explanation_totals(data, false);

    json_begin_array(json, key);
    vec_for_each (total, &totals) {
        if (!culprit_is_known(&total->largest->culprit))
            continue;
        json_begin_object(json, NULL);
        json_culprit_fields(json, &total->largest->culprit);
        json_unsigned(json, "total_ns", total->total_ns);
        json_end_object(json);
    }
    json_end_array(json);
    vec_free(&totals);
}

static const struct column columns[COLUMN_COUNT] = {
    [ID] = {"id"},
    [TIME] = {"time_ns"},
    [CALL] = {"call"},
    [API] = {"api"},
    [PID] = {"pid"},
    [TID] = {"tid"},
    [COMM] = {"comm"},
    [PATH] = {"path"},
    [OFFSET] = {"offset"},
    [BYTES] = {"bytes"},
    [RESULT] = {"result"},
    [TOTAL] = {"total_ns"},
    [TO_BLOCK] = {"to_block_ns"},
    [WRITTEN] = {"written_ns"},
    [DURABLE] = {"durable_ns"},
    [FIRST_STAGE + STAGE_CPU] = {"stages.cpu"},
    [FIRST_STAGE + STAGE_RUNQUEUE] = {"stages.runqueue"},
    [FIRST_STAGE + STAGE_LOCK] = {"stages.lock"},
    [FIRST_STAGE + STAGE_JOURNAL] = {"stages.journal"},
    [FIRST_STAGE + STAGE_MEMORY] = {"stages.memory"},
    [FIRST_STAGE + STAGE_PEER] = {"stages.peer"},
    [FIRST_STAGE + STAGE_THROTTLE] = {"stages.throttle"},
    [FIRST_STAGE + STAGE_STACKING] = {"stages.stacking"},
    [FIRST_STAGE + STAGE_QUEUE] = {"stages.queue"},
    [FIRST_STAGE + STAGE_DEVICE] = {"stages.device"},
    [FIRST_STAGE + STAGE_FLUSH] = {"stages.flush"},
    [FIRST_STAGE + STAGE_SLEEP] = {"stages.sleep"},
    [FIRST_STAGE + STAGE_UNKNOWN] = {"stages.unknown"},
    [CAUSE] = {"cause"},
    [CULPRIT] = CULPRIT_COLUMNS,
    [VERDICT] = {"verdict"},
    [ADVICE] = {"advice"},
    [IOS] = {"ios", .write_json = write_ios},
    [CHAIN] = {"chain", .write_json = write_chain},
    [CYCLE] = {"cycle"},
    [COMPLETION] = {"completion"},
    [INFERRED] = {"inferred"},
    [REASON] = {"reason"},
    [CERTAINTY] = {"certainty"},
    [SEGMENTS] = {"segments", .write_json = write_segments},
    [CULPRITS] = {"culprits", .write_json = write_culprits},
    [STACK] = {"stack", .write_json = json_frames},
    [CULPRIT_STACK] = {"culprit_stack", .write_json = json_frames},
};

_Static_assert(STAGE_COUNT == 13, "each stage needs a column above");

void call_table_init(struct table *table, struct writer *out, enum table_format format)
{
    table_init(table, out, format, columns, COLUMN_COUNT);
}

static void write_call(struct table *table, const struct slow_call *slow, const char *verdict,
                       const char *advice)
{
    const struct call *call = slow->call;
    const struct explanation *explanation = &slow->explanation;
    const struct cause *main = explanation->main;
    struct culprit culprit = explanation_culprit(explanation);
    struct call_code code = call_code_of(call, explanation);
    struct cell cells[COLUMN_COUNT] = {
        [ID] = cell_number(CELL_UNSIGNED, call->id),
        [TIME] = cell_time(CELL_MOMENT, call->start_ns),
        [CALL] = cell_string(name_of(&call_type_names, call->type)),
        [API] = cell_string(name_of(&call_api_names, call->api)),
        [PID] = cell_id(call->thread->process->pid),
        [TID] = cell_id(call->thread->tid),
        [COMM] = cell_string(call->thread->comm),
        [PATH] = cell_string(call_path(call)),
        [OFFSET] = cell_observed(CELL_UNSIGNED, call->flags & CALL_HAS_OFFSET, call->offset),
        [BYTES] = cell_observed(CELL_UNSIGNED, call->flags & CALL_HAS_BYTES, call->bytes),
        [RESULT] = cell_observed(CELL_SIGNED, call_has_result(call), (uint64_t)call->result),
        [TOTAL] = cell_time(CELL_DURATION, explanation->total_ns),
        [TO_BLOCK] = cell_time(CELL_DURATION, slow->to_block_ns),
        [WRITTEN] = cell_time(CELL_DURATION, slow->written_ns),
        [DURABLE] = cell_time(CELL_DURATION, slow->durable_ns),
        [CAUSE] = cell_string(name_of(&stage_names, explanation->stage)),
        [CULPRIT] = CULPRIT_CELLS(&culprit),
        [VERDICT] = cell_string(verdict),
        [ADVICE] = cell_string(advice),
        [IOS] = cell_nested(slow),
        [CHAIN] = cell_nested(explanation),
        [CYCLE] = cell_number(CELL_BOOL, explanation_has_cycle(explanation)),
        [COMPLETION] = cell_string(name_of(&completion_names, call->completion)),
        [INFERRED] = cell_number(CELL_BOOL, explanation->inferred),
        [REASON] = cell_string(main ? main->reason->id : NULL),
        [CERTAINTY] = cell_string(certainty_name(main ? main->basis : BASIS_NONE)),
        [SEGMENTS] = cell_nested(explanation),
        [CULPRITS] = cell_nested(explanation),
        [STACK] = code.own ? cell_nested(code.own) : cell_null(),
        [CULPRIT_STACK] = code.culprits ? cell_nested(code.culprits) : cell_null(),
    };

    for (unsigned stage = 0; stage < STAGE_COUNT; stage++)
        cells[FIRST_STAGE + stage] = cell_number(CELL_DURATION, explanation->stages[stage]);
    table_write_row(table, cells);
}

void call_table_write(struct table *table, const struct slow_call *slow)
{
    write_call(table, slow, call_verdict(slow->call, &slow->explanation).text,
               cause_advice(slow->explanation.main).text);
}

void call_table_write_brief(struct table *table, struct call *call,
                            const struct explanation *explanation)
{
    struct slow_call slow = {call, *explanation, call_to_block_ns(call), .written_ns = NO_TIME,
                             .durable_ns = NO_TIME};

    write_call(table, &slow, NULL, NULL);
}
