#include "output/compare/sheets.h"

#include "base/text.h"
#include "output/format/terminal.h"
#include "wording/comparison.h"

/* `cells` has one for each heading; NULL is a dash. */
static void add_row(struct sheet *sheet, struct sheet_row row, const char *const *cells)
{
    for (size_t i = 0; sheet->headings[i]; i++)
        row.cells[i] = xstrdup(cells[i] ? cells[i] : "-");
    vec_push(&sheet->rows, row);
}

#define ADD_ROW(sheet, trend, pairing, ...)                        \
    add_row(sheet, (struct sheet_row){{NULL}, (trend), (pairing)}, \
            (const char *[MAX_SHEET_COLUMNS]){__VA_ARGS__})

static struct short_text p99_of(const struct measure *measure)
{
    return format_duration(histogram_percentile(&measure->latency, 99));
}

static void add_pairings(struct sheet *sheet, const pairing_list *list, bool of_device)
{
    vec_for_each (pairing, list) {
        const struct measure *before = pairing->measures[BEFORE];
        const struct measure *after = pairing->measures[AFTER];
        struct phrase name = phrase_pairing(pairing, of_device);
        struct short_text change = {"same"};

        if (!pairing_is_whole(pairing) || !pairing->matters)
            continue;
        if (!same_name(before->subject, after->subject))
            append(name.text, ", was %s", before->subject);
        if (pairing_trend(pairing))
            change = format_growth(pairing_growth(pairing));
        if (pairing->tail)
            append(change.text, " at p99");
        ADD_ROW(sheet, pairing_trend(pairing), pairing, name.text,
                format_duration(measure_mean_ns(before)).text,
                format_duration(measure_mean_ns(after)).text, p99_of(before).text,
                p99_of(after).text, pairing->inconclusive ? "unclear" : change.text);
    }
}

static void add_changes(struct sheet *sheet, const struct comparison *comparison)
{
    vec_for_each (change, &comparison->changes) {
        const struct measure_part *part = change->part;

        ADD_ROW(sheet, change->ns[AFTER] > change->ns[BEFORE] ? TREND_SLOWER : TREND_FASTER, NULL,
                phrase_pairing(change->pairing, comparison->by_ios).text,
                part->reason ? part->reason->id : name_of(&stage_names, part->stage), part->culprit,
                format_duration(change->ns[BEFORE]).text, format_duration(change->ns[AFTER]).text);
    }
}

static struct short_text format_load(enum load_aspect aspect, double value)
{
    struct short_text result = {""};

    if (aspect == LOAD_SEQUENTIAL)
        return format_share(value);
    if (aspect == LOAD_SIZE)
        return format_size((uint64_t)value);
    if (value >= 100)
        return format_count((uint64_t)MIN(value, 0x1p63));
    append(result.text, "%.1f", value);
    return result;
}

static void add_loads(struct sheet *sheet, const struct comparison *comparison)
{
    static const char *const aspects[LOAD_ASPECT_COUNT] = {"per second", "mean size",
                                                           "depth while busy", "sequential"};

    vec_for_each (load, &comparison->loads)
        ADD_ROW(sheet, TREND_SAME, NULL, load->subject, load->what, aspects[load->aspect],
                format_load(load->aspect, load->values[BEFORE]).text,
                format_load(load->aspect, load->values[AFTER]).text);
}

/* Of a list such as mount options, only the items that the other side lacks. Free the result. */
static char *own_items(const struct setting_change *setting, enum side side)
{
    const char *value = setting->values[side];
    const char *other = setting->values[!side];

    if (!value || !other || strcmp(setting->name, "options") != 0)
        return xstrdup(value ? value : "no limit");

    char *items = xstrdup(value);
    size_t size = strlen(value) + sizeof("-");
    char *own = xcalloc(size, 1);

    for (char *rest = items; rest;) {
        const char *item = strsep(&rest, ",");

        if (!text_has_item(other, ',', item))
            text_add_item(own, size, ",", item);
    }
    if (!*own)
        text_append(own, size, "-");
    free(items);
    return own;
}

static void add_settings(struct sheet *sheet, const struct comparison *comparison)
{
    vec_for_each (setting, &comparison->settings) {
        char *before = own_items(setting, BEFORE);
        char *after = own_items(setting, AFTER);

        ADD_ROW(sheet, TREND_SAME, NULL, setting->owner, setting->name, before, after);
        free(before);
        free(after);
    }
}

#define LATENCY_HEADINGS "MEAN BEFORE", "AFTER", "P99 BEFORE", "AFTER", "CHANGE"

void sheets_make(struct sheet sheets[SHEET_COUNT], const struct comparison *comparison)
{
    sheets[0] = (struct sheet){"Calls", {"CALL", LATENCY_HEADINGS}, 1};
    sheets[1] = (struct sheet){comparison->by_ios ? "What changed, in time per I/O"
                                                  : "What changed, in time per call",
                               {"IN", "REASON", "CULPRIT", "BEFORE", "AFTER"},
                               3};
    sheets[2] = (struct sheet){"Settings that differ", {"OF", "SETTING", "BEFORE", "AFTER"}, 4};
    sheets[3] = (struct sheet){"Changes in the load", {"OF", "KIND", "WHAT", "BEFORE", "AFTER"}, 3};
    sheets[4] = (struct sheet){"Devices", {"I/O", LATENCY_HEADINGS}, 1};
    add_pairings(&sheets[0], &comparison->calls, false);
    add_changes(&sheets[1], comparison);
    add_settings(&sheets[2], comparison);
    add_loads(&sheets[3], comparison);
    add_pairings(&sheets[4], &comparison->ios, true);
}

void sheets_free(struct sheet sheets[SHEET_COUNT])
{
    for (struct sheet *sheet = sheets; sheet < sheets + SHEET_COUNT; sheet++) {
        vec_for_each (row, &sheet->rows)
            for (size_t i = 0; i < MAX_SHEET_COLUMNS; i++)
                free(row->cells[i]);
        vec_free(&sheet->rows);
    }
}

struct trace_caption trace_caption(const struct digest *digest)
{
    struct trace_caption caption = {""};

    append(caption.text, "%s, %s, %s%s", format_duration(digest->duration_ns).text,
           format_counted(digest->call_count, "call", "calls").text,
           format_counted(digest->io_count, "I/O", "I/Os").text,
           digest->complete ? "" : "; not whole");
    return caption;
}
