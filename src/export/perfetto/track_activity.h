/* Draws calls on their threads and I/Os on their devices, with arrows from the one to the other. */
#pragma once

#include "export/perfetto/tracks.h"
#include "output/format/table.h"

struct track_activity {
    struct tracks *tracks;
    struct table io_table;
    struct io_links links;
    struct map calls;      /* those that are open, and those in `ended` */
    DEQUE(uint64_t) ended; /* the latest, whose data may have yet to be written */
};

void track_activity_init(struct track_activity *activity, struct tracks *tracks);
void track_activity_free(struct track_activity *activity);

/* Every call must begin and end, whether it is shown or not. */
void track_call_begins(struct track_activity *activity, const struct call *call);
void track_call_ends(struct track_activity *activity, struct call *call, bool shown);

void track_io(struct track_activity *activity, const struct io *io);
