/* A recorded setting, as it stood at the end. */
#pragma once

#include "model/settings.h"
#include "output/format/table.h"

void setting_table_init(struct table *table, struct writer *out, enum table_format format);
void setting_table_write(struct table *table, const struct model *model,
                         const struct setting *setting);
