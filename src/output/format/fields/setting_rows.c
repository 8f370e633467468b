#include "output/format/fields/setting_rows.h"

void setting_table_init(struct table *table, struct writer *out, enum table_format format)
{
    static const struct column columns[] = {{"scope"}, {"of"},          {"name"},
                                            {"value"}, {"first_value"}, {"changed_ns"}};

    table_init(table, out, format, columns, ARRAY_SIZE(columns));
}

/* An empty value is one that was observed. */
static struct cell cell_value(const char *value)
{
    return value ? (struct cell){CELL_TEXT, (uint32_t)strlen(value), .data = value} : cell_null();
}

void setting_table_write(struct table *table, const struct model *model,
                         const struct setting *setting)
{
    table_write_row(table,
                    (struct cell[]){
                        cell_string(name_of(&setting_scope_names, setting->scope)),
                        cell_string(setting_owner(model, setting)),
                        cell_string(setting->name),
                        cell_value(setting->value),
                        cell_value(setting->first_value),
                        cell_observed(CELL_MOMENT, setting->first_value, setting->changed_ns),
                    });
}
