/* The paths of cgroups, of which a probe knows only the id. */
#pragma once

#include "base/map.h"
#include "capture/machine/topology.h"

/* Where the hierarchy is mounted, if the block layer charges its cgroups. The caller frees it. */
int cgroup_find_root(const struct topology *topology, char **root, struct error *error);

/* Fills `paths` with every cgroup's path from `root`, by its id under `mask`. The caller frees
 * them. */
bool cgroup_list_paths(const char *root, uint64_t mask, struct map *paths);
