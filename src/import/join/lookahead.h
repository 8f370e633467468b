/* What the events still in the window say about the one being linked, which has just left it. */
#pragma once

#include "import/join/in_flight.h"
#include "import/join/window.h"

/*
 * `open` I/Os in the event's place have had a `start` event, and await one like this. Either they
 * run side by side, or the oldest have lost theirs. Returns how many did: those that the later
 * events leave over.
 */
unsigned lookahead_count_stranded(struct window *window, const struct event *event,
                                  enum event_kind start, unsigned open);

/* Whether the write that `event` completes is in a flush sequence, and so completes again. */
bool lookahead_completes_again(struct window *window, const struct event *event);
