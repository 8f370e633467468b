/* Who froze a filesystem, or suspended a dm device. */
#pragma once

#include "model/activity.h"

struct model;

/* Whether it is the one that a wait was for: it ended within it, or lasts as that does. */
bool hold_explains(const struct hold *hold, struct span wait, bool is_unfinished);

/* Who asked for the suspension that explains the wait; or NULL. */
const struct process *suspender_of(const struct device *device, struct span wait,
                                   bool is_unfinished);

/* For the model alone */
void holds_note_freeze(const struct call *call);
void holds_note_thaw(const struct call *call);
void on_dm_control(struct model *model, const struct event *event);
