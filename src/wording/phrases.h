/* Words that several views share. Names in them are raw: escape them on output. */
#pragma once

#include "base/units.h"
#include "model/model.h"
#include "select/call_outcome.h"

struct phrase {
    char text[256];
};

/* "postgres (4121)" */
struct phrase phrase_process(const struct process *process);

/* "postgres (4121)", or "thread 4125 (walwriter) of postgres (4121)" */
struct phrase phrase_thread(const struct thread *thread);

/* Its path, with a container's or a pod's name. Empty for NULL, and for one without a path. */
struct phrase phrase_cgroup(const struct cgroup *cgroup);

/* What was lost and why, then what to do about it. `what` may be empty. */
struct phrase phrase_loss(enum loss_reason reason, uint64_t count, const char *what);
const char *loss_remedy(enum loss_reason reason);

/* The same, for a trace that may be another tool's. */
const char *loss_remedy_in(const struct model *model, enum loss_reason reason);

/* "EIO" for -EIO. */
struct short_text error_name(int64_t error);
