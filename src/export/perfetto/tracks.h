/*
 * Chrome's JSON trace events, which Perfetto reads too. The format has only processes and threads,
 * and a thread's slices must not overlap. So a CPU or a device poses as a process, and a *row* of
 * slices has as many *lanes*, posing as threads, as it needs.
 */
#pragma once

#include "base/map.h"
#include "base/span.h"
#include "model/model.h"
#include "output/format/json.h"

struct tracks {
    struct json json;
    const struct model *model;
    uint64_t count; /* of slices and instants */

    /* Their own */
    struct map rows;
    uint32_t lanes;
    uint64_t arrows;
};

/* Where something is drawn. */
struct track_span {
    uint32_t pid;
    uint32_t tid;
    struct span span;
};

/* A row belongs to the thread, else to the device, else to the CPU. */
struct row_key {
    const struct thread *thread;
    const struct device *device;
    uint16_t cpu;
    uint8_t topic; /* one of those below, or the kind of event that the row is for */
};

enum {
    ROW_MAIN = EVENT_NONE,
    /* Apart from the slices, as Perfetto would tie an arrow to an instant just before it. */
    ROW_INSTANTS = EVENT_KIND_COUNT,
};

void tracks_open(struct tracks *tracks, struct writer *out, const struct model *model);

/* Names the rows and ends the document. */
void tracks_finish(struct tracks *tracks);
void tracks_free(struct tracks *tracks);

/* Takes room in the row's first free lane, which is best when slices come in order of their end. */
struct track_span tracks_place(struct tracks *tracks, struct row_key row, struct span span);

/* These leave the event open for its "args"; close it with tracks_end_event(). */
void tracks_begin_slice(struct tracks *tracks, struct track_span place, const char *category,
                        const char *name);
void tracks_begin_instant(struct tracks *tracks, struct row_key row, uint64_t time_ns,
                          const char *category, const char *name);
void tracks_begin_alert(struct tracks *tracks, uint64_t time_ns, const char *name);
void tracks_end_event(struct tracks *tracks);

/* Between two slices that have been written. */
void tracks_arrow(struct tracks *tracks, struct track_span from, struct track_span to);
