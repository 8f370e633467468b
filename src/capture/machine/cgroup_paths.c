#include "capture/machine/cgroup_paths.h"

#include <errno.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/text.h"
#include "capture/machine/sysfs.h"

/* name_cgroup() in the probes puts the number of the hierarchy here. */
#define HIERARCHY_BITS (UINT32_MAX << 26)

static bool has_io_controller(const char *root)
{
    char controllers[512];

    sysfs_read(controllers, sizeof(controllers), "%s/cgroup.controllers", root);
    return text_has_item(controllers, ' ', "io");
}

int cgroup_find_root(const struct topology *topology, char **root, struct error *error)
{
    vec_for_each (mount, &topology->mounts) {
        if (strcmp(mount->type, "cgroup2") == 0 && has_io_controller(mount->path)) {
            *root = xstrdup(mount->path);
            return 0;
        }
    }
    return error_set(error, -ENOENT,
                     "no cgroup v2 hierarchy with the io controller is mounted; boot with "
                     "systemd.unified_cgroup_hierarchy=1, or leave out --by-cgroup");
}

/* A cgroup's id is its folder's inode. */
void cgroup_list_paths(const char *root, uint64_t mask, struct map *paths)
{
    FTS *walk = must_allocate(fts_open((char *[]){(char *)root, NULL},
                                       FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL));

    for (const FTSENT *entry; (entry = fts_read(walk));) {
        const char *path = entry->fts_path + strlen(root);

        if (entry->fts_info != FTS_D)
            continue;
        free(map_remove(paths, entry->fts_ino & mask));
        map_put(paths, entry->fts_ino & mask, xstrdup(*path ? path : "/"));
    }
    fts_close(walk);
}

static uint32_t inode_at(const char *folder)
{
    struct stat status;

    return stat(folder, &status) == 0 ? (uint32_t)status.st_ino : 0;
}

/* In a cgroup namespace the mount shows only the end of a path, so each end is tried. */
static bool find_under(const struct mount *mount, bool is_v1, struct cgroup_folder *cgroup)
{
    for (const char *rest = cgroup->path;; rest = strchrnul(rest + 1, '/')) {
        char *folder = xasprintf("%s%s", mount->path, rest);
        uint32_t inode = inode_at(folder);
        uint32_t hierarchy = inode ^ cgroup->id;

        if (inode && !(hierarchy & ~HIERARCHY_BITS) && is_v1 == (hierarchy != 0)) {
            cgroup->hierarchy = hierarchy;
            cgroup->folder = folder;
            cgroup->mount_length = strlen(mount->path);
            return true;
        }
        free(folder);
        if (!*rest)
            return false;
    }
}

bool cgroup_folder_find(const struct topology *topology, uint32_t id, struct blob path,
                        struct cgroup_folder *found)
{
    *found = (struct cgroup_folder){.id = id, .path = xstrndup(path.data, path.size)};
    vec_for_each (mount, &topology->mounts) {
        bool is_v1 =
            strcmp(mount->type, "cgroup") == 0 && text_has_item(mount->options, ',', "blkio");

        if ((is_v1 || strcmp(mount->type, "cgroup2") == 0) && find_under(mount, is_v1, found))
            return true;
    }
    cgroup_folder_free(found);
    return false;
}

/* Takes over `path` and `folder`. */
static bool find_relative(const struct cgroup_folder *cgroup, char *path, char *folder,
                          struct cgroup_folder *relative)
{
    uint32_t inode = inode_at(folder);

    *relative = *cgroup;
    relative->id = inode ^ cgroup->hierarchy;
    relative->path = path;
    relative->folder = folder;
    if (!inode)
        cgroup_folder_free(relative);
    return inode;
}

static char *without_last_name(const char *path)
{
    return xstrndup(path, (size_t)(strrchr(path, '/') - path));
}

bool cgroup_folder_parent(const struct cgroup_folder *cgroup, struct cgroup_folder *parent)
{
    return cgroup->folder[cgroup->mount_length] == '/' &&
           find_relative(cgroup, without_last_name(cgroup->path), without_last_name(cgroup->folder),
                         parent);
}

bool cgroup_folder_child(const struct cgroup_folder *cgroup, const char *name,
                         struct cgroup_folder *child)
{
    return find_relative(cgroup, xasprintf("%s/%s", cgroup->path, name),
                         xasprintf("%s/%s", cgroup->folder, name), child);
}

bool cgroup_folder_exists(const struct cgroup_folder *cgroup)
{
    return (inode_at(cgroup->folder) ^ cgroup->hierarchy) == cgroup->id;
}

void cgroup_folder_free(struct cgroup_folder *cgroup)
{
    free(cgroup->path);
    free(cgroup->folder);
    cgroup->path = cgroup->folder = NULL;
}
