#include "output/lists/stall_rows.h"

#include "base/text.h"
#include "output/format/fields/culprit_fields.h"
#include "output/format/terminal.h"
#include "wording/verdict.h"

static const struct column columns[] = {
    {"time"},       {"pid"},      {"tid"},     {"comm"},   {"cgroup"},    {"call"},
    {"path"},       {"total_ns"}, {"cause"},   {"reason"}, {"certainty"}, CULPRIT_COLUMNS,
    {"completion"}, {"count"},    {"verdict"}, {"advice"},
};

void stall_table_init(struct table *table, struct writer *out, enum table_format format)
{
    table_init(table, out, format, columns, ARRAY_SIZE(columns));
}

static enum completion completion_of(const struct stall *stall)
{
    return stall->is_pending ? COMPLETION_PENDING : COMPLETION_DONE;
}

static struct sentence verdict_of(const struct stall *stall)
{
    struct call call = *stall->call;

    call.completion = completion_of(stall);
    return call_verdict(&call, stall->explanation);
}

void stall_table_write(struct table *table, const struct trace_info *info,
                       const struct stall *stall)
{
    const struct thread *thread = stall->call->thread;
    const struct cause *main = stall->explanation->main;
    struct short_text time = format_utc(info->started_ns + stall->start_ns);
    struct sentence verdict = verdict_of(stall);
    struct sentence advice = cause_advice(main);
    const struct cell cells[] = {
        cell_string(time.text),
        cell_id(thread->process->pid),
        cell_id(thread->tid),
        cell_string(thread->comm),
        cell_string(thread->process->cgroup ? thread->process->cgroup->path : NULL),
        cell_string(name_of(&call_type_names, stall->call->type)),
        cell_string(call_path(stall->call)),
        cell_number(CELL_DURATION, stall->total_ns),
        cell_string(name_of(&stage_names, main->reason->stage)),
        cell_string(main->reason->id),
        cell_string(certainty_name(main->basis)),
        CULPRIT_CELLS(&main->culprit),
        cell_string(name_of(&completion_names, completion_of(stall))),
        cell_number(CELL_UNSIGNED, stall->count),
        cell_string(verdict.text),
        cell_string(advice.text),
    };

    table_write_row(table, cells);
}

struct sentence stall_line(const struct trace_info *info, const struct stall *stall)
{
    const struct call *call = stall->call;
    const struct cause *main = stall->explanation->main;
    struct phrase culprit = phrase_culprit(&main->culprit);
    struct sentence line = {""};

    append(line.text, "%s %s%s %s", format_moment(info, stall->start_ns).text,
           format_duration(stall->total_ns).text, stall->is_pending ? " so far" : "",
           call->type == CALL_UNKNOWN ? "wait" : name_of(&call_type_names, call->type));
    if (call_path(call))
        append(line.text, " %.256s", call_path(call));
    append(line.text, " by %s", phrase_thread(call->thread).text);
    if (stall->count > 1)
        append(line.text, ", and %s like it", format_count(stall->count - 1).text);
    append(line.text, ": %s%s%s. %s", main->reason->id, culprit.text[0] ? ", " : "", culprit.text,
           verdict_of(stall).text);
    return line;
}
