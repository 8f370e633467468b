#include "output/profile/profile_table.h"

#include "model/labels.h"
#include "output/format/fields/culprit_fields.h"
#include "output/format/terminal.h"
#include "wording/profile.h"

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
    {FOR(COMM) | FOR(PID) | FOR(TID), {"comm"}},
    {FOR(PID) | FOR(TID), {"role"}},
    {FOR(COMM) | FOR(PID) | FOR(TID), {NULL, "COMM", -22}},
    {FOR(DEVICE), {"device", "DEVICE", -9}},
    {FOR(REASON), {"reason", "REASON", -25}},
    {FOR(CULPRIT), {"culprit.kind"}},
    {FOR(CULPRIT), {"culprit.name"}},
    {FOR(CULPRIT), {"culprit.pid"}},
    {FOR(CULPRIT), {NULL, "CULPRIT", -24}},
    {FOR(CGROUP), {"cgroup"}},
    {FOR(CGROUP), {"cgroup_name"}},
    {FOR(CGROUP), {NULL, "CGROUP", -24}},
    {FOR(DIR), {"dir", "DIRECTORY", -24}},
    {FOR(PATH), {"path", "PATH", -24}},
    {FOR(COMM) | FOR(PID) | FOR(TID) | FOR(CGROUP) | FOR(DIR) | FOR(PATH), {NULL, ""}},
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
    struct phrase culprit = row->more_culprits
                                ? phrase_processes(row->culprit.process, row->more_culprits + 1)
                                : phrase_culprit_at_home(&row->culprit);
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
        cell_string(row->role),
        cell_string(row->role ? row->role : row->comm),
        cell_string(row->device ? row->device->name : NULL),
        cell_string(row->reason ? row->reason->id : NULL),
        CULPRIT_CELLS(&row->culprit),
        cell_string(row->others && !culprit.text[0] ? "(others)" : culprit.text),
        cell_string(row->cgroup ? row->cgroup->path : NULL),
        cell_string(cgroup_name(row->cgroup)),
        cell_string(row->cgroup ? cgroup_label(row->cgroup) : NULL),
        {row->dir.size ? CELL_TEXT : CELL_NULL, row->dir.size, .data = row->dir.data},
        cell_string(row->path),
        row->others ? cell_string("(and others)") : (struct cell){CELL_ABSENT},
    };
    struct cell cells[ARRAY_SIZE(all_columns)];
    size_t count = 0;

    for (size_t i = 0; i < ARRAY_SIZE(all_columns); i++)
        if (all_columns[i].keys & rows->keys)
            cells[count++] = all_cells[i];
    table_write_row(table, cells);
}

void gains_write(struct writer *out, enum table_format format, const gain_list *gains)
{
    static const struct column columns[] = {
        {"calls", "CALLS", 11},
        {"mean_ns", "MEAN", 9},
        {"mean_gain_ns", "LESS BY", 9},
        {"p99_ns", "P99", 9},
        {"p99_gain_ns", "LESS BY", 9},
        {"call", "CALL", -10},
        {"comm", "COMM", -15},
        {"cgroup"},
        CULPRIT_COLUMNS,
        {NULL, "AT MOST, WITHOUT", -16},
    };
    struct table table;

    table_init(&table, out, format, columns, ARRAY_SIZE(columns));
    table_start(&table);
    vec_for_each (gain, gains) {
        struct phrase culprit = phrase_culprit_at_home(&gain->culprit);
        struct cell cells[ARRAY_SIZE(columns)] = {
            cell_number(CELL_COUNT, gain->calls),
            cell_number(CELL_DURATION, gain->mean_ns),
            cell_number(CELL_DURATION, gain->behind_ns / gain->calls),
            cell_number(CELL_DURATION, gain->p99_ns),
            cell_number(CELL_DURATION, gain->p99_gain_ns),
            cell_string(name_of(&call_type_names, gain->call_type)),
            cell_string(gain->victim->comm),
            cell_string(gain->victim->cgroup ? gain->victim->cgroup->path : NULL),
            CULPRIT_CELLS(&gain->culprit),
            cell_string(culprit.text),
        };

        table_write_row(&table, cells);
    }
}
