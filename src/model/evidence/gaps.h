/* Lost events: how many, when, and what they put in doubt. */
#pragma once

#include "model/activity.h"

struct model;

/* Whether events may be missing within the span. */
bool model_has_gap(const struct model *model, struct span span);

/* The same, unless all that was lost since its start tells only of threads. */
bool model_has_io_gap(const struct model *model, struct span span);

/* Whether an open call spans a gap, and its thread was not seen to sleep through that. */
bool call_exit_may_be_lost(const struct model *model, const struct call *call);

/* For the model alone */
void on_lost(struct model *model, const struct event *event);
void gaps_count_missed_completion(struct model *model);
