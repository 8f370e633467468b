/* Matches threads against --pid, --comm, --cgroup and --container. */
#pragma once

#include "event/task_options.h"
#include "model/entities.h"

/* Any of `thread`, `process` and `cgroup` may be NULL. */
bool task_is_chosen(const struct task_options *options, const struct thread *thread,
                    const struct process *process, const struct cgroup *cgroup);
