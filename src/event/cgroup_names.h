/* What people call a cgroup: by its pod, its container or its systemd unit. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    CONTAINER_ID_DIGITS = 64,
    SHORT_CONTAINER_ID = 12,
};

/* Each is NULL where it does not apply. A zeroed one is empty. */
struct cgroup_names {
    /* From the path */
    char *container_id;
    char *unit;

    /* From the runtime's files */
    uint8_t runtime; /* enum container_runtime */
    char *container;
    char *pod; /* "namespace/pod" */

    char *best; /* "namespace/pod/container", the container, its short id, or the unit */
};

void cgroup_names_set_path(struct cgroup_names *names, const char *path);

/* Either name may be NULL or empty. */
void cgroup_names_set_container(struct cgroup_names *names, uint8_t runtime, const char *container,
                                const char *pod);

/* Whether `wanted` is any of the names, a pod's without its namespace, or the start of the id. */
bool cgroup_names_match(const struct cgroup_names *names, const char *wanted);

void cgroup_names_free(struct cgroup_names *names);
