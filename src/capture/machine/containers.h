/* Containers' names, from the files that their runtimes keep. No daemon is asked. */
#pragma once

#include "event/cgroup_names.h"

/* The names of the cgroup at `path`, as the files beneath the folder `root` give them. */
struct cgroup_names containers_name_under(const char *root, const char *path);

/* Likewise from our own root or, from within a container that shares the host's pids, init's. */
struct cgroup_names containers_name(const char *path);
