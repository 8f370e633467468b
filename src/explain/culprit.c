#include "explain/culprit.h"

#include <linux/major.h>

bool device_is_nbd(const struct device *device)
{
    return DEVICE_MAJOR(device->disk->number) == NBD_MAJOR;
}

static bool is_one_application(const struct process *a, const struct process *b)
{
    return a == b || (a->cgroup == b->cgroup && strcmp(a->comm, b->comm) == 0);
}

enum relation relation_of(const struct process *process, const struct process *victim)
{
    if (!process)
        return RELATION_NONE;
    if (process == victim)
        return RELATION_SELF;
    if (process->flags & TASK_KERNEL)
        return RELATION_KERNEL;
    return is_one_application(process, victim) ? RELATION_SIBLING : RELATION_STRANGER;
}

bool cgroup_contains(const struct cgroup *outer, const struct cgroup *inner)
{
    if (!outer || !inner || !outer->path || !inner->path)
        return outer && outer == inner;

    size_t length = strcmp(outer->path, "/") == 0 ? 0 : strlen(outer->path);

    return strncmp(inner->path, outer->path, length) == 0 &&
           (!inner->path[length] || inner->path[length] == '/');
}

const char *culprit_kind(const struct culprit *culprit)
{
    if (culprit->process)
        return culprit->process->flags & TASK_KERNEL ? "kernel" : "process";
    if (culprit->server || (culprit->device && device_is_nbd(culprit->device)))
        return "server";
    if (culprit->device)
        return "device";
    return culprit->cgroup ? "cgroup" : NULL;
}

const char *culprit_name(const struct culprit *culprit)
{
    if (culprit->process)
        return culprit->process->comm;
    if (culprit->device)
        return culprit->device->name;
    if (culprit->server)
        return culprit->server->mount_point ? culprit->server->mount_point : culprit->server->type;
    return culprit->cgroup ? culprit->cgroup->path : NULL;
}

bool culprits_alike(const struct culprit *a, const struct culprit *b)
{
    if (a->process && b->process)
        return is_one_application(a->process, b->process);
    return culprits_equal(a, b);
}
