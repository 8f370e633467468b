#include "capture/series_table.h"

#include <stdio.h>
#include <string.h>

#include "bpf/include/summary_abi.h"
#include "event/vocabulary.h"

enum {
    TOTALS_WORDS = sizeof(struct totals) / sizeof(uint64_t)
};

struct kept_series {
    struct series series;
    size_t rows;
    uint64_t read_ns;
};

struct series_row {
    struct kept_series *kept;
    struct totals taken;
};

void totals_add(struct totals *sum, const struct totals *more)
{
    for (size_t i = 0; i < TOTALS_WORDS; i++)
        ((uint64_t *)sum)[i] += ((const uint64_t *)more)[i];
}

static void totals_subtract(struct totals *sum, const struct totals *less)
{
    for (size_t i = 0; i < TOTALS_WORDS; i++)
        ((uint64_t *)sum)[i] -= ((const uint64_t *)less)[i];
}

static struct kept_series *kept_at(const struct series_table *table, size_t index)
{
    return CONTAINER_OF(table->series.items[index], struct kept_series, series);
}

static int compare_labels(const struct series *left, const struct series *right)
{
    int order = strverscmp(left->device, right->device);

    if (!order)
        order = left->op - right->op;
    return order ? order
                 : strcmp(left->cgroup ? left->cgroup : "", right->cgroup ? right->cgroup : "");
}

/* Where a series with these labels is, or would go. */
static size_t place_of(const struct series_table *table, const struct series *labels)
{
    size_t low = 0;

    for (size_t high = table->series.count; low < high;) {
        size_t middle = (low + high) / 2;

        if (compare_labels(table->series.items[middle], labels) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct kept_series *find_series(const struct series_table *table,
                                       const struct series *labels)
{
    size_t place = place_of(table, labels);

    return place < table->series.count && !compare_labels(table->series.items[place], labels)
               ? kept_at(table, place)
               : NULL;
}

static struct kept_series *add_series(struct series_table *table, const struct series *labels)
{
    size_t place = place_of(table, labels);
    struct kept_series *kept = xcalloc(1, sizeof(*kept));
    char *cgroup = labels->cgroup ? xstrdup(labels->cgroup) : NULL;

    vec_push(&table->series, NULL);

    const struct series **slot = &table->series.items[place];

    memmove(slot + 1, slot, (table->series.count - 1 - place) * sizeof(const struct series *));
    kept->series = *labels;
    kept->series.cgroup = cgroup;
    *slot = &kept->series;
    table->cgroup_series += cgroup != NULL;
    return kept;
}

static struct kept_series *series_for(struct series_table *table, const struct row_reading *reading)
{
    struct series labels = {.op = row_op(reading->key), .cgroup = (char *)reading->cgroup};
    uint32_t number = row_device(reading->key);

    if (reading->device)
        snprintf(labels.device, sizeof(labels.device), "%s", reading->device);
    else
        snprintf(labels.device, sizeof(labels.device), "%u,%u", DEVICE_MAJOR(number),
                 DEVICE_MINOR(number));
    if (table->cgroup_series >= table->max_cgroup_series && !find_series(table, &labels))
        labels.cgroup = NULL;

    struct kept_series *kept = find_series(table, &labels);

    return kept ? kept : add_series(table, &labels);
}

static void label_row(struct series_table *table, struct series_row *row,
                      const struct row_reading *reading)
{
    struct kept_series *kept = series_for(table, reading);

    if (row->kept)
        row->kept->rows--;
    row->kept = kept;
    kept->rows++;
}

static struct series_row *row_for(struct series_table *table, const struct row_reading *reading)
{
    struct series_row *row = map_get(&table->rows, reading->key);

    if (!row) {
        row = xcalloc(1, sizeof(*row));
        map_put(&table->rows, reading->key, row);
    }

    /* A number may have passed to another device, and a cgroup may now have room. */
    bool is_named = reading->device && (reading->cgroup || !row_cgroup(reading->key));

    if (!row->kept || is_named)
        label_row(table, row, reading);
    return row;
}

enum row_fate series_table_take(struct series_table *table, const struct row_reading *reading,
                                uint64_t now_ns)
{
    struct series_row *row = row_for(table, reading);
    bool is_gone = !reading->device || (row_cgroup(reading->key) && !reading->cgroup);
    bool is_still = memcmp(&row->taken, &reading->totals, sizeof(row->taken)) == 0;

    totals_subtract(&row->kept->series.totals, &row->taken);
    totals_add(&row->kept->series.totals, &reading->totals);
    row->taken = reading->totals;
    row->kept->read_ns = now_ns;
    /* I/O can complete after its device or cgroup has gone, so retire the row once its counts stop
     * changing. */
    if (!is_gone || !is_still)
        return ROW_KEPT;
    row->kept->rows--;
    free(map_remove(&table->rows, reading->key));
    return ROW_RETIRED;
}

static void free_series(struct series_table *table, struct kept_series *kept)
{
    table->cgroup_series -= kept->series.cgroup != NULL;
    free(kept->series.cgroup);
    free(kept);
}

void series_table_expire(struct series_table *table, uint64_t now_ns)
{
    size_t count = 0;

    for (size_t i = 0; i < table->series.count; i++) {
        struct kept_series *kept = kept_at(table, i);

        if (kept->rows || now_ns - kept->read_ns < SERIES_LINGER_NS)
            table->series.items[count++] = &kept->series;
        else
            free_series(table, kept);
    }
    table->series.count = count;
}

void series_table_free(struct series_table *table)
{
    for (size_t i = 0; i < table->series.count; i++)
        free_series(table, kept_at(table, i));
    vec_free(&table->series);
    map_free_with_values(&table->rows);
}
