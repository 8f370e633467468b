#include "output/profile/profile_table.h"

#include "output/format/fields/culprit_fields.h"
#include "output/format/terminal.h"
#include "wording/template.h"

static void write_examples(struct json *json, const char *key, const void *data)
{
    const struct example_calls *examples = data;

    json_ids(json, key, examples->ids, examples->count);
}

#define FOR(key) KEY_BIT(KEY_##key)
#define ALWAYS (~0U)

/* Text has the numbers first, since names are of any length. */
static const struct {
    unsigned keys;
    struct column column;
} all_columns[] = {
    {ALWAYS, {"total_ns", "TIME", 9}},
    {ALWAYS, {"share"}},
    {ALWAYS, {NULL, "SHARE", 6}},
    {ALWAYS, {"tail_ns"}},
    {ALWAYS, {"tail_share"}},
    {ALWAYS, {NULL, "OF TAIL", 8}},
    {ALWAYS, {"calls", "CALLS", 11}},
    {ALWAYS, {"examples", .write_json = write_examples}},
    {ALWAYS, {NULL, "EXAMPLE", 10}},
    {ALWAYS, {"others"}},
    {FOR(CALL), {"call", "CALL", -15}},
    {FOR(PID) | FOR(TID), {"pid", "PID", 7}},
    {FOR(TID), {"tid", "TID", 7}},
    {FOR(COMM) | FOR(PID) | FOR(TID), {"comm", "COMM", -15}},
    {FOR(DEVICE), {"device", "DEVICE", -9}},
    {FOR(REASON), {"reason", "REASON", -25}},
    {FOR(CULPRIT), {"culprit.kind"}},
    {FOR(CULPRIT), {"culprit.name"}},
    {FOR(CULPRIT), {"culprit.pid"}},
    {FOR(CULPRIT), {NULL, "CULPRIT", -24}},
    {FOR(CGROUP), {"cgroup", "CGROUP", -24}},
    {FOR(DIR), {"dir", "DIRECTORY", -24}},
    {FOR(PATH), {"path", "PATH", -24}},
};

struct profile_columns profile_columns(unsigned keys)
{
    struct profile_columns columns = {0};

    for (size_t i = 0; i < ARRAY_SIZE(all_columns); i++)
        if (all_columns[i].keys & keys)
            columns.items[columns.count++] = all_columns[i].column;
    return columns;
}

void profile_table_write(struct table *table, const struct profile_rows *rows,
                         const struct profile_row *row)
{
    double share = (double)row->total_ns / (double)MAX(rows->total_ns, 1);
    double tail_share = (double)row->tail_ns / (double)MAX(rows->tail_ns, 1);
    struct short_text shares[] = {format_share(share), format_share(tail_share)};
    struct phrase culprit = phrase_culprit(&row->culprit);
    const struct cell all_cells[ARRAY_SIZE(all_columns)] = {
        cell_number(CELL_DURATION, row->total_ns),
        cell_real(share),
        cell_string(shares[0].text),
        cell_number(CELL_DURATION, row->tail_ns),
        cell_real(tail_share),
        cell_string(shares[1].text),
        cell_number(CELL_COUNT, row->calls),
        cell_nested(&row->examples),
        cell_id(row->examples.ids[0]),
        cell_number(CELL_BOOL, row->others),
        cell_string(name_of(&call_type_names, row->call_type)),
        cell_id(row->pid),
        cell_id(row->tid),
        cell_string(row->comm),
        cell_string(row->device ? row->device->name : NULL),
        cell_string(row->reason ? row->reason->id : NULL),
        CULPRIT_CELLS(&row->culprit),
        cell_string(row->others && !culprit.text[0] ? "(others)" : culprit.text),
        cell_string(row->cgroup ? row->cgroup->path : NULL),
        {row->dir.size ? CELL_TEXT : CELL_NULL, row->dir.size, .data = row->dir.data},
        cell_string(row->path),
    };
    struct cell cells[ARRAY_SIZE(all_columns)];
    size_t count = 0;

    for (size_t i = 0; i < ARRAY_SIZE(all_columns); i++)
        if (all_columns[i].keys & rows->keys)
            cells[count++] = all_cells[i];
    table_write_row(table, cells);
}
