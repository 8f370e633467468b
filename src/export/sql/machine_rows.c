#include "export/sql/machine_rows.h"

#include "base/span.h"
#include "base/units.h"
#include "select/soundness.h"

void trace_table_init(struct table *table, struct writer *out, enum table_format format)
{
    static const struct column columns[] = {
        {"kernel"}, {"format"}, {"duration_ns"}, {"lost"}, {"complete"}};

    table_init(table, out, format, columns, ARRAY_SIZE(columns));
}

void trace_table_write(struct table *table, const struct model *model,
                       const struct selection *selection)
{
    const struct selection_options *window = selection_options(selection);
    const struct audit *audit = model_audit(model);
    struct span span =
        span_clip((struct span){0, audit->duration_ns}, window->from_ns, window->to_ns);

    table_write_row(table, (struct cell[]){
                               cell_string(model_info(model)->kernel),
                               cell_string(model_info(model)->format),
                               cell_number(CELL_DURATION, span_ns(span)),
                               cell_number(CELL_UNSIGNED, audit->lost_total),
                               cell_number(CELL_BOOL, trace_is_complete(model)),
                           });
}

static void write_flags(struct json *json, const char *key, const void *data)
{
    const struct device *device = data;

    json_flags(json, key, &device_flag_names, device->flags);
}

static void write_lowers(struct json *json, const char *key, const void *data)
{
    const struct device *device = data;

    json_begin_array(json, key);
    vec_for_each (lower, &device->lowers)
        json_string(json, NULL, (*lower)->name);
    json_end_array(json);
}

void device_table_init(struct table *table, struct writer *out, enum table_format format)
{
    static const struct column columns[] = {
        {"name"},
        {"alias"},
        {"disk"},
        {"bytes"},
        {"flags", .write_json = write_flags},
        {"lowers", .write_json = write_lowers},
    };

    table_init(table, out, format, columns, ARRAY_SIZE(columns));
}

void device_table_write(struct table *table, const struct device *device)
{
    table_write_row(table,
                    (struct cell[]){
                        cell_string(device->name),
                        cell_string(device->alias),
                        cell_string(device->disk->name),
                        cell_observed(CELL_SIZE, device->described, device->sectors * SECTOR_BYTES),
                        device->described ? cell_nested(device) : cell_null(),
                        cell_nested(device),
                    });
}
