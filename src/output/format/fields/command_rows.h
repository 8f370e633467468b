/* The rows of `commands`. */
#pragma once

#include "model/model.h"
#include "output/format/table.h"

void command_table_init(struct table *table, struct writer *out, enum table_format format);

/* `links` are those of its I/O, if it has one. A pending command is timed up to `now_ns`. */
void command_table_write(struct table *table, const struct driver_command *command,
                         const struct io_links *links, uint64_t now_ns);
