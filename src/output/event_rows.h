/* The rows of `events`. */
#pragma once

#include "model/model.h"
#include "output/table.h"

void event_table_init(struct table *table, struct writer *out, enum table_format format);
void event_table_write(struct table *table, const struct model *model, const struct event *event,
                       const struct event_subject *subject);
