/* Puts a pipe and a thread before a writer's file, which may be on the very disk that is stalling.
 */
#pragma once

#include "base/error.h"
#include "output/format/writer.h"

struct relay;

int relay_open(struct writer *writer, struct relay **relay, struct error *error);

/* Whether a few lines can be written without waiting. */
bool relay_has_room(const struct relay *relay);

/* Gives the writer its file back. What that has not taken within two seconds is lost. */
void relay_close(struct relay *relay);
