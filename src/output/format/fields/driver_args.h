/* The arguments of a driver's event, with its codes in words and its command decoded. */
#pragma once

#include "model/model.h"
#include "output/format/table_types.h"

/* For an event that has `subject->command`. Text is "name=value ...". */
void driver_args_write_json(struct json *json, const char *key, const struct event *event,
                            const struct event_subject *subject);
void driver_args_write_text(struct writer *out, const struct event *event,
                            const struct event_subject *subject);

/* Null unless the whole of it is known. */
static inline struct cell cell_cdb(const struct cdb *cdb)
{
    if (cdb->length < MIN_CDB_BYTES)
        return cell_null();
    return (struct cell){CELL_HEX, cdb->length, .data = cdb->bytes};
}
