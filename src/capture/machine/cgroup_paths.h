/* The paths of cgroups, of which a probe knows only the id. */
#pragma once

#include "base/map.h"
#include "capture/machine/topology.h"
#include "event/event.h"

/* Where the hierarchy is mounted, if the block layer charges its cgroups. The caller frees it. */
int cgroup_find_root(const struct topology *topology, char **root, struct error *error);

/* Fills `paths` with every cgroup's path from `root`, by its id under `mask`. The caller frees
 * them. */
void cgroup_list_paths(const char *root, uint64_t mask, struct map *paths);

/* A cgroup as the probes know it, and where its files are. */
struct cgroup_folder {
    uint32_t id;
    uint32_t hierarchy; /* the bits of `id` that tell v1's hierarchies apart; zero for v2 */
    char *path;         /* from the kernel's root, which is empty */
    char *folder;
    size_t mount_length; /* of the start of `folder` */
};

/* Each is false if there is no such cgroup, or none that this process can see. */
bool cgroup_folder_find(const struct topology *topology, uint32_t id, struct blob path,
                        struct cgroup_folder *found);
bool cgroup_folder_parent(const struct cgroup_folder *cgroup, struct cgroup_folder *parent);
bool cgroup_folder_child(const struct cgroup_folder *cgroup, const char *name,
                         struct cgroup_folder *child);
bool cgroup_folder_exists(const struct cgroup_folder *cgroup);

void cgroup_folder_free(struct cgroup_folder *cgroup);
