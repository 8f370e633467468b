#include "capture/machine/cgroup_paths.h"

#include <errno.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>

#include "capture/machine/sysfs.h"

static bool has_io_controller(const char *root)
{
    char controllers[512];
    char *rest = controllers;

    sysfs_read(controllers, sizeof(controllers), "%s/cgroup.controllers", root);
    for (const char *name; (name = strsep(&rest, " "));)
        if (strcmp(name, "io") == 0)
            return true;
    return false;
}

int cgroup_find_root(const struct topology *topology, char **root, struct error *error)
{
    vec_for_each (mount, &topology->mounts) {
        if (strcmp(mount->type, "cgroup2") == 0 && has_io_controller(mount->path)) {
            *root = strdup(mount->path);
            return *root ? 0 : error_no_memory(error);
        }
    }
    return error_set(error, -ENOENT,
                     "no cgroup v2 hierarchy with the io controller is mounted; boot with "
                     "systemd.unified_cgroup_hierarchy=1, or leave out --by-cgroup");
}

/* A cgroup's id is its folder's inode. */
static bool add_path(struct map *paths, uint64_t id, const char *path)
{
    char *copy = strdup(*path ? path : "/");

    free(map_remove(paths, id));
    if (copy && map_put(paths, id, copy))
        return true;
    free(copy);
    return false;
}

bool cgroup_list_paths(const char *root, uint64_t mask, struct map *paths)
{
    FTS *walk = fts_open((char *[]){(char *)root, NULL},
                         FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);
    bool complete = walk;

    for (const FTSENT *entry; complete && (entry = fts_read(walk));)
        if (entry->fts_info == FTS_D)
            complete = add_path(paths, entry->fts_ino & mask, entry->fts_path + strlen(root));
    if (walk)
        fts_close(walk);
    return complete;
}
