/* The arguments of a driver's event, with its codes in words and its command decoded. */
#pragma once

#include "model/model.h"
#include "output/format/json.h"

/* For an event that has `subject->command`. Text is "name=value ...". */
void driver_args_write_json(struct json *json, const char *key, const struct event *event,
                            const struct event_subject *subject);
void driver_args_write_text(struct writer *out, const struct event *event,
                            const struct event_subject *subject);
