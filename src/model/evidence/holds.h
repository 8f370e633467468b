/* Who froze a filesystem, suspended a dm device, or holds the machine's memory. */
#pragma once

#include "model/activity.h"

struct model;

/* Whether it is the one that a wait was for: it ended within it, or lasts as that does. */
bool hold_explains(const struct hold *hold, struct span wait, bool is_unfinished);

/* Who asked for the suspension that explains the wait; or NULL. */
const struct process *suspender_of(const struct device *device, struct span wait,
                                   bool is_unfinished);

/* NULL unless the machine was short of memory at about that time. */
const struct memory_holder *memory_holder_during(const struct model *model, struct span wait);

/* For the model alone */
void holds_note_freeze(const struct call *call);
void holds_note_thaw(const struct call *call);
void on_dm_control(struct model *model, const struct event *event);
void on_memory_held(struct model *model, uint64_t bytes);
