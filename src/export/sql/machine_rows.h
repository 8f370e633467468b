/* The rows that describe a trace and its devices, which no view lists. */
#pragma once

#include "output/format/table.h"
#include "select/selection.h"

void trace_table_init(struct table *table, struct writer *out, enum table_format format);

/* Its duration is that of the selected window. */
void trace_table_write(struct table *table, const struct model *model,
                       const struct selection *selection);

void device_table_init(struct table *table, struct writer *out, enum table_format format);
void device_table_write(struct table *table, const struct device *device);
