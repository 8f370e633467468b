/*
 * What the selected calls and I/O need as evidence, learnt from a model of the whole trace: a
 * stretch of time, and within it some threads and disks. In doubt, a thing is needed.
 * An event's *position* counts those that the model was fed, from zero.
 */
#pragma once

#include "base/bitset.h"
#include "export/iotrail/reach.h"
#include "select/selection.h"

struct needs {
    const struct model *model;
    const struct selection *selection;
    uint64_t from_ns;
    uint64_t to_ns;         /* the last moment */
    bool found_any;         /* that is selected */
    bool narrows_calls;     /* by more than their time */
    struct bitset selected; /* by position; of an entry, whether its call is */
    struct bitset has_bios; /* likewise */

    uint64_t memory_wait_ns; /* the first in the window */
    struct map flush_pairs;  /* by disk */
    uint64_t first_call_id;  /* of those selected */
    uint64_t last_call_id;
    struct map unflushed; /* the disks that have written their data since a flush */
    struct reach reach;
    struct map open_calls; /* the position of each one's entry, by id */
};

void needs_init(struct needs *needs, const struct model *model, const struct selection *selection);

/* The model's observer passes these on. */
void needs_note_event(struct needs *needs, uint64_t position, const struct event *event,
                      const struct event_subject *subject);
void needs_note_io(struct needs *needs, const struct io *io);
void needs_note_call(struct needs *needs, const struct call *call);

/* After the whole trace; the questions below come after this. */
void needs_finish(struct needs *needs);
void needs_free(struct needs *needs);

/* Whether nothing within the stretch may be left out. */
bool needs_everything(const struct needs *needs);

/* A caller made a selected call. A blocker may have held one up, so all that it did is needed. */
bool needs_caller(const struct needs *needs, uint32_t thread);
bool needs_blocker(const struct needs *needs, uint32_t thread);

/* These take the numbers that events use. What the trace does not place is needed. */
bool needs_device(const struct needs *needs, uint32_t number);
bool needs_file(const struct needs *needs, uint64_t id);
