/* A folder with a file of JSON lines for each table, and a script that gives DuckDB their types. */
#include <limits.h>

#include "base/units.h"
#include "export/exporter.h"
#include "export/sql/machine_rows.h"
#include "export/sql/schema.h"
#include "output/format/fields/call_rows.h"
#include "output/format/fields/command_rows.h"
#include "output/format/fields/io_rows.h"
#include "output/format/fields/setting_rows.h"
#include "select/io_timing.h"

#define SCRIPT_NAME "views.sql"

struct sql_exporter {
    struct exporter exporter;
    struct export_job *job;
    struct explainer explainer;
    struct io_links links;
    char host[NAME_MAX + 1];
    uint64_t count;

    /* Of the row that is being written */
    uint64_t time_ns;
    uint64_t call_id; /* of a segment */

    struct table tables[SQL_TABLE_COUNT];
    struct writer files[SQL_TABLE_COUNT + 1]; /* the last is the script */
};

static void write_host_and_time(struct json *json, const void *context)
{
    const struct sql_exporter *sql = context;
    uint64_t started_ns = model_info(sql->job->model)->started_ns;
    bool is_known = started_ns && sql->time_ns != NO_TIME;

    json_string(json, "host", sql->host);
    json_string(json, "time", is_known ? format_utc(started_ns + sql->time_ns).text : NULL);
}

static void write_segment_start(struct json *json, const void *context)
{
    const struct sql_exporter *sql = context;

    write_host_and_time(json, sql);
    json_unsigned(json, "call_id", sql->call_id);
}

static struct table *row_of(struct sql_exporter *sql, enum sql_table table, uint64_t time_ns)
{
    sql->time_ns = time_ns;
    sql->count++;
    return &sql->tables[table];
}

static uint64_t now_ns(const struct sql_exporter *sql)
{
    return model_audit(sql->job->model)->duration_ns;
}

static void observe_io(void *context, const struct io *io)
{
    struct sql_exporter *sql = context;

    if (!selection_has_io(sql->job->selection, io))
        return;
    io_links_gather(&sql->links, io);
    io_table_write(row_of(sql, SQL_IOS, io_first_seen_ns(io)), io, &sql->links, now_ns(sql));
}

static void observe_command(void *context, struct driver_command *command)
{
    struct sql_exporter *sql = context;

    if (!selection_has_command(sql->job->selection, command))
        return;
    if (command->io)
        io_links_gather(&sql->links, command->io);
    command_table_write(row_of(sql, SQL_COMMANDS, command->first_ns), command,
                        command->io ? &sql->links : NULL, now_ns(sql));
}

static void observe_call(void *context, struct call *call)
{
    struct sql_exporter *sql = context;

    if (call->completion == COMPLETION_LOST || !selection_has_call(sql->job->selection, call))
        return;

    const struct explanation *explanation = explain_call(&sql->explainer, call);

    call_table_write_brief(row_of(sql, SQL_CALLS, call->start_ns), call, explanation);
    sql->call_id = call->id;
    vec_for_each (segment, &explanation->breakdown.segments)
        segment_table_write(row_of(sql, SQL_SEGMENTS, segment->span.from_ns), explanation, segment);
}

static void write_machine(struct sql_exporter *sql)
{
    const struct model *model = sql->job->model;
    uint64_t from_ns = selection_options(sql->job->selection)->from_ns;
    const struct setting *setting;

    trace_table_write(row_of(sql, SQL_TRACES, from_ns), model, sql->job->selection);
    vec_for_each (device, &model_catalog(model)->devices)
        device_table_write(row_of(sql, SQL_DEVICES, from_ns), *device);
    for (size_t i = 0; (setting = setting_at(model, i)); i++)
        setting_table_write(
            row_of(sql, SQL_SETTINGS, setting->first_value ? setting->changed_ns : 0), model,
            setting);
}

/* A quiet host is part of the fleet too, so there is always something to export. */
static int sql_finish(struct exporter *exporter, const char *quoted_path,
                      struct export_outcome *outcome, struct error *error)
{
    struct sql_exporter *sql = exporter->observer.context;
    const struct trace_info *info = model_info(sql->job->model);

    write_machine(sql);
    sql_write_script(&sql->files[SQL_TABLE_COUNT]);
    for (size_t i = 0; i < ARRAY_SIZE(sql->files); i++)
        if (writer_flush(&sql->files[i]))
            return export_write_failed(sql->job->path, -sql->files[i].error, error);
    outcome->count = sql->count;
    if (!info->host[0])
        snprintf(outcome->note, sizeof(outcome->note),
                 "the trace names no host, so the rows have the folder's name, %s%s", sql->host,
                 info->started_ns ? "" : "; nor has it a time of day, so `time` is null");
    snprintf(outcome->next, sizeof(outcome->next),
             "cd %s && duckdb -init " SCRIPT_NAME " -c 'FROM worst_hosts'", quoted_path);
    return 0;
}

static void sql_free(struct exporter *exporter)
{
    struct sql_exporter *sql = exporter->observer.context;

    explainer_free(&sql->explainer);
    io_links_free(&sql->links);
    free(sql);
}

static void choose_host(struct sql_exporter *sql)
{
    const char *host = model_info(sql->job->model)->host;
    char folder[PATH_MAX];

    if (!host[0] && realpath(sql->job->path, folder))
        host = strrchr(folder, '/') + 1;
    snprintf(sql->host, sizeof(sql->host), "%s", host);
}

static int create_file(struct sql_exporter *sql, size_t index, struct error *error)
{
    char *path = index == SQL_TABLE_COUNT
                     ? xasprintf("%s/" SCRIPT_NAME, sql->job->path)
                     : xasprintf("%s/%s.ndjson", sql->job->path, sql_table_name(index));
    FILE *file;
    int status = sql->job->create(sql->job, path, &file, error);

    if (!status)
        writer_init(&sql->files[index], fileno(file));
    free(path);
    return status;
}

static int sql_open(struct export_job *job, struct exporter **exporter, struct error *error)
{
    static void (*const inits[SQL_TABLE_COUNT])(struct table *, struct writer *,
                                                enum table_format) = {
        [SQL_TRACES] = trace_table_init,     [SQL_CALLS] = call_table_init,
        [SQL_SEGMENTS] = segment_table_init, [SQL_IOS] = io_table_init,
        [SQL_COMMANDS] = command_table_init, [SQL_DEVICES] = device_table_init,
        [SQL_SETTINGS] = setting_table_init,
    };
    struct sql_exporter *sql = xcalloc(1, sizeof(*sql));
    int status = 0;

    sql->exporter = (struct exporter){
        {sql, .io = observe_io, .call = observe_call, .command = observe_command},
        sql_finish,
        sql_free,
    };
    *exporter = &sql->exporter;
    sql->job = job;
    explainer_init(&sql->explainer, job->model);
    choose_host(sql);
    for (size_t i = 0; i < ARRAY_SIZE(sql->files) && !status; i++)
        status = create_file(sql, i, error);
    for (unsigned i = 0; i < SQL_TABLE_COUNT; i++) {
        struct table *table = &sql->tables[i];

        inits[i](table, &sql->files[i], FORMAT_JSON);
        sql_choose_columns(i, table);
        table->write_first = i == SQL_SEGMENTS ? write_segment_start : write_host_and_time;
        table->first_context = sql;
    }
    return status;
}

const struct export_format sql_format = {"sql", "row", "anything", .is_folder = true,
                                         .open = sql_open};
