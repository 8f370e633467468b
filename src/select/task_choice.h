/* Matches threads against --pid, --comm, --cgroup and --container. */
#pragma once

#include "model/entities.h"
#include "select/options.h"

/* Any of `thread`, `process` and `cgroup` may be NULL. */
bool task_is_chosen(const struct selection_options *options, const struct thread *thread,
                    const struct process *process, const struct cgroup *cgroup);
