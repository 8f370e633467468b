/*
 * The names that a recording has given so far, in bounded memory. The kernel sends each once, so a
 * file that starts in the middle of a recording has to begin with these.
 */
#pragma once

#include "base/list.h"
#include "base/vec.h"
#include "event/source.h"

/* Copies of events that have ROLE_NAME. A zeroed one is empty. */
struct name_list {
    struct list names;
    size_t bytes;
};

typedef VEC(const struct event *) name_events;

void name_list_events(const struct name_list *list, name_events *events);
void name_list_free(struct name_list *list);

struct name_table;

struct name_table *name_table_new(size_t limit_bytes);
void name_table_free(struct name_table *table);

/* Copies the batch's names to `found`, and notes which ones it uses. */
void name_table_scan(struct name_table *table, const struct event_batch *batch,
                     struct name_list *found);

/* Empties `found` into the table, where each replaces its forerunner. */
void name_table_adopt(struct name_table *table, struct name_list *found);

/* In the order they were given; borrowed until the next adoption. */
void name_table_list(const struct name_table *table, name_events *events);

/* How many long unused names have made way for others. */
uint64_t name_table_forgotten(const struct name_table *table);
