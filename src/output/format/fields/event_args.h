/* An event's fields, as the schema describes them, with what they refer to named. */
#pragma once

#include "model/model.h"
#include "output/format/json.h"

struct event_args {
    const struct model *model;
    const struct event *event;
    size_t first; /* the fields before this one have columns of their own */
};

/* Both take a `struct event_args`. Text is "name=value ...", without what was not observed. */
void event_args_write_json(struct json *json, const char *key, const void *data);
void event_args_write_text(struct writer *out, const void *data);

/* "sync,fua" */
void write_flag_names(struct writer *out, const struct names *names, uint64_t bits);
