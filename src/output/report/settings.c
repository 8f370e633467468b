/* The recorded settings, as they stood at the end. */
#include "model/settings.h"
#include "output/report/page.h"

void section_settings_json(const struct page *page)
{
    const struct model *model = page->report->scope.model;
    struct json *json = page->json;
    const struct setting *setting;

    json_begin_array(json, "settings");
    for (size_t i = 0; (setting = setting_at(model, i)); i++) {
        json_begin_object(json, NULL);
        json_string(json, "scope", name_of(&setting_scope_names, setting->scope));
        json_string(json, "of", setting_owner(model, setting));
        json_string(json, "name", setting->name);
        json_string(json, "value", setting->value);
        json_string(json, "first_value", setting->first_value);
        json_observed(json, "changed_ns", setting->first_value, setting->changed_ns);
        json_end_object(json);
    }
    json_end_array(json);
}
