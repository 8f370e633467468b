#include "capture/probes/cgroup_choice.h"

#include <errno.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/memory.h"
#include "base/text.h"
#include "capture/machine/cgroup_paths.h"
#include "capture/machine/containers.h"

typedef VEC(char *) folder_list;

static void folder_list_free(folder_list *folders)
{
    vec_for_each (folder, folders)
        free(*folder);
    vec_free(folders);
}

static bool add_if_cgroup(folder_list *folders, const char *path)
{
    struct statfs filesystem;
    struct stat status;
    char real[PATH_MAX];

    if (statfs(path, &filesystem) < 0 || filesystem.f_type != CGROUP2_SUPER_MAGIC ||
        stat(path, &status) < 0 || !S_ISDIR(status.st_mode) || !realpath(path, real))
        return false;
    vec_push(folders, xstrdup(real));
    return true;
}

/* The path may start at the hierarchy's root or at "/". */
static int add_cgroup(folder_list *folders, const struct topology *topology, const char *name,
                      struct error *error)
{
    char path[PATH_MAX];

    if (add_if_cgroup(folders, name))
        return 0;
    vec_for_each (mount, &topology->mounts) {
        snprintf(path, sizeof(path), "%s/%s", mount->path, name);
        if (strcmp(mount->type, "cgroup2") == 0 && add_if_cgroup(folders, path))
            return 0;
    }
    return error_set(error, -ENOENT,
                     "there is no cgroup '%s'; give a folder of the cgroup v2 hierarchy, as "
                     "/proc/PID/cgroup shows it after '0::'",
                     name);
}

static bool is_within(const char *folder, const char *outer)
{
    size_t length = strlen(outer);

    return strncmp(folder, outer, length) == 0 && (!folder[length] || folder[length] == '/');
}

static bool is_within_any(const char *folder, const folder_list *outers)
{
    vec_for_each (outer, outers)
        if (is_within(folder, *outer))
            return true;
    return false;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Those of the first v2 hierarchy, each before what is within it. Returns its mount's length. */
static size_t list_folders(const struct topology *topology, folder_list *folders)
{
    vec_for_each (mount, &topology->mounts) {
        struct map paths = {0};

        if (strcmp(mount->type, "cgroup2") != 0)
            continue;
        cgroup_list_paths(mount->path, UINT64_MAX, &paths);
        map_for_each (entry, &paths)
            vec_push(folders, xasprintf("%s%s", mount->path, (char *)entry->value));
        map_free_with_values(&paths);
        vec_sort(folders, compare_texts);
        return strlen(mount->path);
    }
    return 0;
}

static int add_containers(folder_list *folders, const struct task_options *options,
                          const struct topology *topology, struct error *error)
{
    bool *found = xcalloc(options->container_count, sizeof(*found));
    char running[300] = "";
    folder_list all = {0};
    size_t mount_length = list_folders(topology, &all);
    int status = 0;

    vec_for_each (folder, &all) {
        struct cgroup_names names = containers_name(*folder + mount_length);

        for (size_t i = 0; i < options->container_count; i++) {
            if (!cgroup_names_match(&names, options->containers[i]))
                continue;
            found[i] = true;
            if (!is_within_any(*folder, folders))
                vec_push(folders, xstrdup(*folder));
        }
        if (names.container_id && !text_has_item(running, ' ', names.best) &&
            strlen(running) + strlen(names.best) + 1 < sizeof(running))
            text_add_item(running, sizeof(running), " ", names.best);
        cgroup_names_free(&names);
    }
    for (size_t i = 0; i < options->container_count && !status; i++)
        if (!found[i])
            status = error_set(
                error, -ENOENT,
                "no container, pod or unit named '%s' is running; start it first, or "
                "give its --cgroup. %s%s",
                options->containers[i],
                *running ? "Containers here include: " : "No container was found", running);
    folder_list_free(&all);
    free(found);
    return status;
}

/* Adds those of `folders` that also meet `others`, if any were given. */
static int choose(struct probe_config *config, const folder_list *folders,
                  const folder_list *others, struct error *error)
{
    struct stat status;

    vec_for_each (folder, folders) {
        if ((others->count && !is_within_any(*folder, others)) || stat(*folder, &status) < 0)
            continue;
        if (config->cgroup_count == MAX_CHOSEN)
            return error_set(error, -E2BIG,
                             "at most %d cgroups and containers can be traced live; give a "
                             "--cgroup that holds them all",
                             MAX_CHOSEN);
        config->cgroups[config->cgroup_count++] = status.st_ino;
    }
    return 0;
}

int cgroup_choice_resolve(struct probe_config *config, const struct task_options *options,
                          const struct topology *topology, struct error *error)
{
    folder_list cgroups = {0};
    folder_list containers = {0};
    int status = 0;

    for (size_t i = 0; i < options->cgroup_count && !status; i++)
        status = add_cgroup(&cgroups, topology, options->cgroups[i], error);
    if (!status && options->container_count)
        status = add_containers(&containers, options, topology, error);
    if (!status)
        status = choose(config, &cgroups, &containers, error);
    if (!status)
        status = choose(config, &containers, &cgroups, error);
    if (!status && (cgroups.count || containers.count) && !config->cgroup_count)
        status = error_set(error, -ENOENT,
                           "no process can be in both the --container and the --cgroup; leave one "
                           "out");
    folder_list_free(&cgroups);
    folder_list_free(&containers);
    return status;
}
