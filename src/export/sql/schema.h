/* The tables of the SQL export, and the script that makes them views in DuckDB. */
#pragma once

#include "output/format/table.h"

enum sql_table {
    SQL_TRACES,
    SQL_CALLS,
    SQL_SEGMENTS,
    SQL_IOS,
    SQL_COMMANDS,
    SQL_DEVICES,
    SQL_SETTINGS,
    SQL_TABLE_COUNT
};

const char *sql_table_name(enum sql_table table);

/* Hides the columns of a view's table that the schema has no type for. */
void sql_choose_columns(enum sql_table table, struct table *rows);

void sql_write_script(struct writer *out);
