/* What to call a cgroup, process or thread. Each is borrowed until the model is next fed. */
#pragma once

#include "model/entities.h"

/* Its "namespace/pod/container", container or systemd unit. NULL if it has none, or for NULL. */
static inline const char *cgroup_name(const struct cgroup *cgroup)
{
    return cgroup ? cgroup->names.best : NULL;
}

/* Its name, or failing that its path. */
static inline const char *cgroup_label(const struct cgroup *cgroup)
{
    if (cgroup->names.best)
        return cgroup->names.best;
    return cgroup->path ? cgroup->path : "(a cgroup without a name)";
}

/* The container in which the file has its path, or NULL. */
static inline const char *file_container(const struct file *file)
{
    return file->seen_from && file->seen_from->names.container_id ? file->seen_from->names.best
                                                                  : NULL;
}

/*
 * The name that a thread was given, such as "rocksdb:low", or else its process's title, such as
 * "postgres: checkpointer". NULL if the process's comm says it all. `thread` may be NULL.
 */
const char *task_role(const struct process *process, const struct thread *thread);
