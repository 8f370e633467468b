/* Encodes an event as its class declares. */
#pragma once

#include "export/ctf/class.h"
#include "model/model.h"

/* A zeroed one is empty. */
struct ctf_buffer {
    VEC(char) bytes;
};

void ctf_event_append(struct ctf_buffer *buffer, const struct model *model,
                      const struct ctf_class *class, const struct event *event);
