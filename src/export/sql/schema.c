#include "export/sql/schema.h"

#include "explain/stage.h"
#include "export/sql/queries.h"

#define COLUMNS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define CULPRIT "culprit STRUCT(kind VARCHAR, name VARCHAR, pid BIGINT)"

/* Its members are the stages, which stage_names has. */
static const char stages[] = "stages STRUCT";

/* Each column is "name TYPE". With the types spelled out, a column of nulls keeps its type. */
static const struct {
    const char *name;
    const char *const *columns;
} tables[SQL_TABLE_COUNT] = {
    [SQL_TRACES] = {"traces", COLUMNS("kernel VARCHAR", "format VARCHAR", "duration_ns BIGINT",
                                      "lost BIGINT", "complete BOOLEAN")},
    [SQL_CALLS] = {"calls",
                   COLUMNS("id BIGINT", "time_ns BIGINT", "call VARCHAR", "api VARCHAR",
                           "pid BIGINT", "tid BIGINT", "comm VARCHAR", "path VARCHAR",
                           "offset UBIGINT", "bytes UBIGINT", "result BIGINT", "total_ns BIGINT",
                           "to_block_ns BIGINT", stages, "cause VARCHAR", "reason VARCHAR",
                           "certainty VARCHAR", CULPRIT, "completion VARCHAR", "inferred BOOLEAN")},
    [SQL_SEGMENTS] = {"segments", COLUMNS("call_id BIGINT", "time_ns BIGINT", "total_ns BIGINT",
                                          "stage VARCHAR", "reason VARCHAR", "certainty VARCHAR",
                                          "device VARCHAR", CULPRIT)},
    [SQL_IOS] = {"ios",
                 COLUMNS("id BIGINT", "time_ns BIGINT", "insert_ns BIGINT", "issue_ns BIGINT",
                         "complete_ns BIGINT", "device VARCHAR", "op VARCHAR", "sector UBIGINT",
                         "bytes BIGINT", "queue_ns BIGINT", "device_ns BIGINT", "total_ns BIGINT",
                         "error INTEGER", "kind VARCHAR", "flags VARCHAR[]", "requeues INTEGER",
                         "submitter STRUCT(pid BIGINT, comm VARCHAR)",
                         ("owners STRUCT(pid BIGINT, comm VARCHAR, cgroup VARCHAR, "
                          "cgroup_name VARCHAR, path VARCHAR, bytes BIGINT)[]"),
                         "calls BIGINT[]", "parents BIGINT[]", "completion VARCHAR",
                         "inferred BOOLEAN")},
    [SQL_COMMANDS] = {"commands",
                      COLUMNS("id BIGINT", "io BIGINT", "time_ns BIGINT", "pid BIGINT",
                              "comm VARCHAR", "protocol VARCHAR", "device VARCHAR",
                              "address VARCHAR", "cdb VARCHAR", "opcode INTEGER", "name VARCHAR",
                              "lba UBIGINT", "blocks BIGINT", "bytes BIGINT", "passthrough BOOLEAN",
                              "dispatch_ns BIGINT", "done_ns BIGINT", "total_ns BIGINT",
                              "status VARCHAR",
                              "sense STRUCT(key INTEGER, \"asc\" INTEGER, ascq INTEGER)",
                              "sense_text VARCHAR", "timed_out BOOLEAN", "retries INTEGER",
                              "calls BIGINT[]", "completion VARCHAR", "inferred BOOLEAN")},
    [SQL_DEVICES] = {"devices", COLUMNS("name VARCHAR", "alias VARCHAR", "disk VARCHAR",
                                        "bytes UBIGINT", "flags VARCHAR[]", "lowers VARCHAR[]")},
    [SQL_SETTINGS] = {"settings",
                      COLUMNS("scope VARCHAR", "of VARCHAR", "name VARCHAR", "value VARCHAR",
                              "first_value VARCHAR", "changed_ns BIGINT")},
};

const char *sql_table_name(enum sql_table table)
{
    return tables[table].name;
}

static bool has_column(const char *name, const void *columns)
{
    size_t size = strcspn(name, ".");

    for (const char *const *column = columns; *column; column++)
        if (strncmp(*column, name, size) == 0 && (*column)[size] == ' ')
            return true;
    return false;
}

void sql_choose_columns(enum sql_table table, struct table *rows)
{
    table_choose_columns(rows, has_column, tables[table].columns);
}

static void write_column(struct writer *out, const char *column)
{
    size_t name_size = strcspn(column, " ");

    write_literal(out, ",\n    '");
    write_bytes(out, column, name_size);
    write_literal(out, "': '");
    write_literal(out, column + name_size + 1);
    for (unsigned stage = 0; column == stages && stage < STAGE_COUNT; stage++) {
        write_literal(out, stage ? ", " : "(");
        write_literal(out, name_of(&stage_names, stage));
        write_literal(out, stage == STAGE_COUNT - 1 ? " BIGINT)" : " BIGINT");
    }
    write_char(out, '\'');
}

void sql_write_script(struct writer *out)
{
    write_literal(out, "-- Views for DuckDB of every export in this folder or beneath it:\n"
                       "--     duckdb -init PATH/views.sql\n"
                       "-- To choose others: SET VARIABLE folders = ['a', 'b/*'];\n\n"
                       "SET VARIABLE folders = coalesce(getvariable('folders'), ['**']);\n");
    for (unsigned table = 0; table < SQL_TABLE_COUNT; table++) {
        write_literal(out, "\nCREATE OR REPLACE VIEW ");
        write_literal(out, tables[table].name);
        write_literal(out, " AS\nSELECT parse_dirpath(filename) AS trace, * EXCLUDE (filename)\n"
                           "FROM read_ndjson([f || '/");
        write_literal(out, tables[table].name);
        write_literal(out, ".ndjson*' FOR f IN getvariable('folders')],\n"
                           "    filename = true, hive_partitioning = false, columns = {\n"
                           "    'host': 'VARCHAR',\n    'time': 'TIMESTAMP_NS'");
        for (const char *const *column = tables[table].columns; *column; column++)
            write_column(out, *column);
        write_literal(out, "});\n");
    }
    write_char(out, '\n');
    write_literal(out, (const char *)sql_queries);
}
