/* The recorded settings, as they stood at the end. */
#include "output/format/fields/setting_rows.h"
#include "output/report/page.h"

void section_settings_json(const struct page *page)
{
    const struct model *model = page->report->scope.model;
    struct json *json = page->json;
    const struct setting *setting;
    struct table table;

    setting_table_init(&table, json->out, FORMAT_JSON);
    table_nest(&table, json, NULL);
    json_begin_array(json, "settings");
    for (size_t i = 0; (setting = setting_at(model, i)); i++)
        setting_table_write(&table, model, setting);
    json_end_array(json);
}
