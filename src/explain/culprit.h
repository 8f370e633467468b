/* Who or what is behind a wait. */
#pragma once

#include "model/entities.h"

/* At most one is set. */
struct culprit {
    const struct process *process; /* a kernel thread stands for its job */
    const struct device *device;
    const struct cgroup *cgroup;
    const struct filesystem *server; /* whoever serves it */
};

/* What a process is to one that waits behind it. */
enum relation {
    RELATION_NONE,
    RELATION_SELF,
    RELATION_SIBLING, /* another process of the same application */
    RELATION_STRANGER,
    RELATION_KERNEL,
};

enum relation relation_of(const struct process *process, const struct process *victim);

/* Such a device stands for its server. */
bool device_is_nbd(const struct device *device);

/* Whether a limit on `outer` holds `inner` too. False if either is NULL. */
bool cgroup_contains(const struct cgroup *outer, const struct cgroup *inner);

/* "process", "kernel", "device", "server" or "cgroup"; NULL without a culprit. */
const char *culprit_kind(const struct culprit *culprit);
const char *culprit_name(const struct culprit *culprit);

/* Zero unless it is a process or a kernel job. */
static inline uint32_t culprit_pid(const struct culprit *culprit)
{
    return culprit->process ? culprit->process->pid : 0;
}

static inline bool culprit_is_known(const struct culprit *culprit)
{
    return culprit->process || culprit->device || culprit->cgroup || culprit->server;
}

static inline bool culprits_equal(const struct culprit *a, const struct culprit *b)
{
    return a->process == b->process && a->device == b->device && a->cgroup == b->cgroup &&
           a->server == b->server;
}

/* The same, except that the processes of one application count as one. */
bool culprits_alike(const struct culprit *a, const struct culprit *b);
