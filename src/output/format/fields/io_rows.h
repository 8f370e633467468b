/* The rows of `ios`. */
#pragma once

#include "model/model.h"
#include "output/format/table.h"

void io_table_init(struct table *table, struct writer *out, enum table_format format);

/* A pending I/O is timed up to `now_ns`. */
void io_table_write(struct table *table, const struct io *io, const struct io_links *links,
                    uint64_t now_ns);
