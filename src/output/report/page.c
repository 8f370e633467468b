#include "output/report/page.h"

#include "output/format/terminal.h"

enum {
    SCHEMA = 1,
    TABLE_INDENT = 2,
};

static const struct {
    void (*text)(const struct page *page);
    void (*json)(const struct page *page);
} sections[] = {
    {section_trace_text, section_trace_json},
    {section_tails_text, section_tails_json},
    {section_findings_text, section_findings_json},
    {section_profile, section_profile},
    {section_calls, section_calls},
    {section_metadata_calls, section_metadata_calls},
    {section_call_series, section_call_series},
    {section_processes, section_processes},
    {section_waited_files, section_waited_files},
    {section_files, section_files},
    {section_cgroups, section_cgroups},
    {section_amplification_text, section_amplification_json},
    {section_commands, section_commands},
    {section_flush_overlap, section_flush_overlap},
    {section_devices_text, section_devices_json},
    {section_cpus, section_cpus},
    {section_threads_text, NULL},
    {section_interrupts, section_interrupts},
    {NULL, section_settings_json},
};

void page_write_text(struct page page)
{
    for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
        if (sections[i].text)
            sections[i].text(&page);
}

void page_write_json(struct page page)
{
    struct json json = {.out = page.out};

    page.json = &json;
    json_begin_object(&json, NULL);
    json_unsigned(&json, "schema", SCHEMA);
    for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
        if (sections[i].json)
            sections[i].json(&page);
    json_end_object(&json);
    json_end_line(&json);
}

void page_begin_table(const struct page *page, struct table *table, const char *key,
                      const char *heading, const struct column *columns, size_t count)
{
    if (page->json) {
        json_begin_array(page->json, key);
        table_init_within(table, page->json, columns, count);
        return;
    }
    if (heading)
        print_heading(page->out, "%s", heading);
    table_init(table, page->out, FORMAT_TEXT, columns, count);
    table->indent = TABLE_INDENT;
}

void page_end_table(const struct page *page)
{
    if (page->json)
        json_end_array(page->json);
}
