#include "output/lists/flush_rows.h"

#include <inttypes.h>

#include "output/format/terminal.h"
#include "select/io_timing.h"
#include "wording/phrases.h"

enum {
    ID,
    TIME,
    TIME_OF_DAY,
    ENTRY,
    ISSUE,
    PID,
    COMM,
    DEVICE,
    WAIT_TIME,
    TOTAL_TIME,
    SERVED,
    ERROR,
    CALLS,
    MEMBERS,
    PARENTS,
    COMPLETION,
    INFERRED,
    SUMMARY,
    COLUMN_COUNT
};

enum {
    MAX_CALLS_IN_TEXT = 3
};

static void write_calls(struct json *json, const char *key, const void *data)
{
    const struct flush *flush = data;

    json_ids(json, key, flush->calls.items, flush->calls.count);
}

static void write_parents(struct json *json, const char *key, const void *data)
{
    const struct flush *flush = data;

    json_ids(json, key, flush->parents.items, flush->parents.count);
}

static void write_members(struct json *json, const char *key, const void *data)
{
    const struct flush *flush = data;
    const struct flush_member *slowest = flush_slowest_member(flush);

    json_begin_array(json, key);
    vec_for_each (member, &flush->members) {
        json_begin_object(json, NULL);
        json_string(json, "device", member->device->name);
        json_observed(json, "total_ns", member->total_ns != NO_TIME, member->total_ns);
        json_bool(json, "slowest", member == slowest);
        json_bool(json, "pending", member->is_pending);
        json_end_object(json);
    }
    json_end_array(json);
}

static void print_members(struct writer *out, const struct flush *flush)
{
    const struct flush_member *slowest = flush_slowest_member(flush);

    vec_for_each (member, &flush->members) {
        print(out, "%s", member > flush->members.items ? ", " : "");
        print_styled(out, member == slowest ? STYLE_BOLD : STYLE_PLAIN, "%s %s%s",
                     member->device->name,
                     member->total_ns != NO_TIME ? format_duration(member->total_ns).text : "-",
                     member->is_pending  ? " (pending)"
                     : member == slowest ? " (slowest)"
                                         : "");
    }
}

static void write_summary(struct writer *out, const void *data)
{
    const struct flush *flush = data;
    size_t count = flush->calls.count;

    print_members(out, flush);
    if (count)
        print(out, "%scall%s", flush->members.count ? "; " : "", count > 1 ? "s" : "");
    for (size_t i = 0; i < MIN(count, MAX_CALLS_IN_TEXT); i++)
        print(out, " %" PRIu64, flush->calls.items[i]);
    if (count > MAX_CALLS_IN_TEXT)
        print(out, " +%zu", count - MAX_CALLS_IN_TEXT);
    if (flush->error)
        print(out, " [%s]", error_name(flush->error).text);
    if (flush->completion != COMPLETION_DONE && flush->id)
        print(out, " [%s]", name_of(&completion_names, flush->completion));
}

static const struct column columns[COLUMN_COUNT] = {
    [ID] = {"id"},
    [TIME] = {"time_ns"},
    [TIME_OF_DAY] = {NULL, "TIME", -12},
    [ENTRY] = {"entry_ns"},
    [ISSUE] = {"issue_ns"},
    [PID] = {"pid", "PID", 7},
    [COMM] = {"comm", "COMM", -15},
    [DEVICE] = {"device", "DEVICE", -7},
    [WAIT_TIME] = {NULL, "ISSUE_MS", 8},
    [TOTAL_TIME] = {"total_ns", "TOTAL_MS", 8},
    [SERVED] = {"served"},
    [ERROR] = {"error"},
    [CALLS] = {"calls", .write_json = write_calls},
    [MEMBERS] = {"members", .write_json = write_members},
    [PARENTS] = {"parents", .write_json = write_parents},
    [COMPLETION] = {"completion"},
    [INFERRED] = {"inferred"},
    [SUMMARY] = {NULL, "MEMBERS; CALLS", .write_text = write_summary},
};

void flush_table_init(struct table *table, struct writer *out, enum table_format format)
{
    table_init(table, out, format, columns, COLUMN_COUNT);
}

void flush_table_write(struct table *table, const struct flush *flush,
                       const struct trace_info *info)
{
    const struct thread *asker = flush->asker;
    bool has_ended =
        flush->completion == COMPLETION_DONE || flush->completion == COMPLETION_BEGAN_BEFORE;
    struct short_text time_of_day = table->format == FORMAT_TEXT && flush->start_ns != NO_TIME
                                        ? format_moment(info, flush->start_ns)
                                        : (struct short_text){""};
    struct cell cells[COLUMN_COUNT] = {
        [ID] = cell_id(flush->id),
        [TIME] = cell_time(CELL_MOMENT, flush->start_ns),
        [TIME_OF_DAY] = cell_string(time_of_day.text),
        [ENTRY] = cell_time(CELL_MOMENT, flush->entry_ns),
        [ISSUE] = cell_time(CELL_MOMENT, flush->issue_ns),
        [PID] = cell_id(asker ? asker->process->pid : 0),
        [COMM] = cell_string(asker ? asker->comm : NULL),
        [DEVICE] = cell_string(flush->device->name),
        [WAIT_TIME] = cell_time(CELL_MILLISECONDS, time_between(flush->start_ns, flush->issue_ns)),
        [TOTAL_TIME] = cell_time(CELL_MILLISECONDS, flush->total_ns),
        [SERVED] = cell_id(flush->served),
        [ERROR] = cell_observed(CELL_SIGNED, has_ended, (uint64_t)flush->error),
        [CALLS] = cell_nested(flush),
        [MEMBERS] = cell_nested(flush),
        [PARENTS] = cell_nested(flush),
        [COMPLETION] = cell_string(name_of(&completion_names, flush->completion)),
        [INFERRED] = cell_number(CELL_BOOL, flush->inferred),
        [SUMMARY] = cell_nested(flush),
    };

    table_write_row(table, cells);
}
