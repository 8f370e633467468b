/*
 * Which devices, processes, calls and times a view shows. Repeats of one option add up, and
 * different ones must all hold. Where no device or no process is given, the trace's own choice
 * stands.
 */
#pragma once

#include "model/model.h"
#include "select/options.h"

struct selection;

/* Observes `model`, so make it before the observers that ask it. */
struct selection *selection_new(struct model *model, const struct selection_options *options);
void selection_free(struct selection *selection);

/* Once the trace has been read: fails if it never had a device that was asked for. */
int selection_check(const struct selection *selection, struct error *error);

/* Likewise: false if processes were asked for, and the trace has none of them. */
bool selection_found_tasks(const struct selection *selection);

/* Likewise: false if kinds of call or paths were asked for, and nothing had them. */
bool selection_found_calls(const struct selection *selection);

/* Then, the CALL_BITs of the kinds that the trace does have. */
uint64_t selection_call_types_seen(const struct selection *selection);

/* Place, process, kind, path and starting time together. An I/O belongs to its submitter and its
 * owners. */
bool selection_has_call(const struct selection *selection, const struct call *call);
bool selection_has_io(const struct selection *selection, const struct io *io);
bool selection_has_command(const struct selection *selection, const struct driver_command *command);
bool selection_has_event(const struct selection *selection, const struct event *event,
                         const struct event_subject *subject);

/* The parts, for views that apply only some of them. */
bool selection_has_time(const struct selection *selection, uint64_t time_ns);
bool selection_has_thread(const struct selection *selection, const struct thread *thread);
bool selection_names_threads(const struct selection *selection); /* anew, by its options */
bool selection_narrows_calls(const struct selection *selection); /* likewise; time aside */
bool selection_has_all_threads(const struct selection *selection);
bool selection_has_call_at_any_time(const struct selection *selection, const struct call *call);
bool selection_has_call_in_any_place(const struct selection *selection, const struct call *call);
bool selection_has_call_place(const struct selection *selection, const struct call *call);

/* Its starting time too. */
bool selection_has_command_place(const struct selection *selection,
                                 const struct driver_command *command);

/* Whether it, or a bio made from it, is on a selected device. */
bool selection_has_bio_place(const struct selection *selection, const struct bio *top);

/* What has no extent, such as a flush, belongs to every partition of its disk. */
bool selection_has_extent(const struct selection *selection, const struct device *disk,
                          uint64_t sector, uint32_t bytes);
bool selection_has_whole_device(const struct selection *selection, const struct device *device);
bool selection_names_device(const struct selection *selection, const struct device *device);
bool selection_has_all_devices(const struct selection *selection);

/* As given, except that an open end is NO_TIME, and the window lies within an excerpt's own. */
const struct selection_options *selection_options(const struct selection *selection);

/* The window, cut to the part of the trace that has been read. */
uint64_t selection_start_ns(const struct selection *selection);
uint64_t selection_end_ns(const struct selection *selection);
