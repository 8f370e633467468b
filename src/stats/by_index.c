#include "stats/by_index.h"

void *by_index_add(struct by_index *table, size_t index, size_t record_size)
{
    while (table->slots.count <= index)
        vec_push(&table->slots, NULL);

    void *record = xcalloc(1, record_size);

    vec_push(&table->records, record);
    table->slots.items[index] = record;
    return record;
}

void by_index_free(struct by_index *table)
{
    vec_for_each (record, &table->records)
        free(*record);
    vec_free(&table->records);
    vec_free(&table->slots);
}
