/* Draws the events that are no part of a call's or an I/O's slice. */
#pragma once

#include "export/perfetto/tracks.h"
#include "select/selection.h"
#include "stats/by_index.h"

struct track_events {
    struct tracks *tracks;
    const struct selection *selection;
    uint8_t opener[EVENT_KIND_COUNT]; /* for both kinds of a pair, the first; else EVENT_NONE */
    uint8_t closer[EVENT_KIND_COUNT]; /* for the first, the second */
    struct map open;
    struct by_index cpus;
};

void track_events_init(struct track_events *events, struct tracks *tracks,
                       const struct selection *selection);
void track_events_free(struct track_events *events);

void track_event(struct track_events *events, const struct event *event,
                 const struct event_subject *subject);

/* Draws what is still open. */
void track_events_finish(struct track_events *events);
