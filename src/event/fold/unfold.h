/* The plain events that a folded one stands for: see event/folded.h. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "event/event.h"

enum {
    FIRST_FOLDED_KIND = EVENT_FOLDED_REQUEST,
    MAX_UNFOLDED_EVENTS = 4,
};

static inline bool event_is_folded(const struct event *event)
{
    return event->kind >= FIRST_FOLDED_KIND;
}

/* Writes them in time order, and returns how many. The first has the folded event's own time. */
size_t event_unfold(const struct event *folded, struct event plain[MAX_UNFOLDED_EVENTS]);

/* Takes out the steps at `end_ns` and after it. */
void event_cut_steps(struct event *event, uint64_t end_ns);
