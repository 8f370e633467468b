#include "capture/machine/containers.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <json.h>

#include "base/memory.h"
#include "base/units.h"
#include "event/vocabulary.h"

#define MAX_FILE_BYTES (16 * MIB)

enum {
    MAX_NAME_BYTES = 253 /* Kubernetes's limit */
};

struct container_search {
    const char *root;
    struct cgroup_names *names;
};

/* NULL unless it is a plain file of JSON. A user's own could as well be a pipe, or endless. */
static json_object *read_json(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    json_object *document = NULL;
    struct stat status;

    if (fd < 0)
        return NULL;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
        (uint64_t)status.st_size <= MAX_FILE_BYTES)
        document = json_object_from_fd(fd);
    close(fd);
    return document;
}

/* These three give NULL for NULL, and for a value of another type. */
static json_object *member(const json_object *object, const char *key)
{
    return json_object_object_get(object, key);
}

static json_object *element(const json_object *array, size_t index)
{
    return json_object_is_type(array, json_type_array) ? json_object_array_get_idx(array, index)
                                                       : NULL;
}

static const char *as_name(json_object *value)
{
    return json_object_is_type(value, json_type_string) &&
                   json_object_get_string_len(value) <= MAX_NAME_BYTES
               ? json_object_get_string(value)
               : NULL;
}

static bool take_name(struct cgroup_names *names, enum container_runtime runtime, const char *name)
{
    if (name)
        cgroup_names_set_container(names, runtime, name, NULL);
    return name;
}

static bool take_pod(struct cgroup_names *names, const char *namespace, const char *pod,
                     const char *container)
{
    if (!namespace || !pod)
        return false;

    char *whole = xasprintf("%s/%s", namespace, pod);

    /* A pod's sandbox has no name, or this one. */
    cgroup_names_set_container(names, RUNTIME_KUBERNETES,
                               container && strcmp(container, "POD") != 0 ? container : NULL,
                               whole);
    free(whole);
    return true;
}

static bool take_pod_labels(struct cgroup_names *names, const json_object *labels)
{
    static const char *const spellings[][3] = {
        {"io.kubernetes.cri.sandbox-namespace", "io.kubernetes.cri.sandbox-name",
         "io.kubernetes.cri.container-name"},
        {"io.kubernetes.pod.namespace", "io.kubernetes.pod.name", "io.kubernetes.container.name"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
        if (take_pod(names, as_name(member(labels, spellings[i][0])),
                     as_name(member(labels, spellings[i][1])),
                     as_name(member(labels, spellings[i][2]))))
            return true;
    return false;
}

/* Each of these takes the names from one kind of document, and says whether it had any. */
static bool take_docker_config(struct cgroup_names *names, const json_object *config)
{
    const char *name = as_name(member(config, "Name"));

    return take_pod_labels(names, member(member(config, "Config"), "Labels")) ||
           take_name(names, RUNTIME_DOCKER, name ? name + (*name == '/') : NULL);
}

static bool take_oci_config(struct cgroup_names *names, const json_object *config)
{
    const json_object *annotations = member(config, "annotations");

    return take_pod_labels(names, annotations) ||
           take_name(names, RUNTIME_CONTAINERD, as_name(member(annotations, "nerdctl/name")));
}

static bool take_podman_list(struct cgroup_names *names, const json_object *list)
{
    for (size_t i = 0; element(list, i); i++) {
        const json_object *entry = element(list, i);
        const char *id = as_name(member(entry, "id"));

        if (id && strcmp(id, names->container_id) == 0)
            return take_name(names, RUNTIME_PODMAN, as_name(element(member(entry, "names"), 0)));
    }
    return false;
}

/* `before`, the id unless `after` is NULL, and `after`, which may hold wildcards. */
static void list_files(const struct container_search *search, const char *folder,
                       const char *before, const char *after, glob_t *files)
{
    char *pattern = xasprintf("%s%s%s%s%s", search->root, folder, before,
                              after ? search->names->container_id : "", after ? after : "");

    *files = (glob_t){0};
    glob(pattern, 0, NULL, files);
    free(pattern);
}

static bool search_files(const struct container_search *search, const char *folder,
                         const char *before, const char *after,
                         bool (*take)(struct cgroup_names *names, const json_object *document))
{
    bool found = false;
    glob_t files;

    list_files(search, folder, before, after, &files);
    for (size_t i = 0; i < files.gl_pathc && !found; i++) {
        json_object *document = read_json(files.gl_pathv[i]);

        found = take(search->names, document);
        json_object_put(document);
    }
    globfree(&files);
    return found;
}

static bool search_bundles(const struct container_search *search)
{
    static const char tasks[] = "/io.containerd.runtime.v2.task/*/";

    return search_files(search, "/run/containerd", tasks, "/config.json", take_oci_config) ||
           search_files(search, "/run/k3s/containerd", tasks, "/config.json", take_oci_config) ||
           search_files(search, "/run/containers/storage", "/*-containers/",
                        "/userdata/config.json", take_oci_config);
}

static bool search_docker(const struct container_search *search, const char *folder)
{
    return folder &&
           search_files(search, folder, "/containers/", "/config.v2.json", take_docker_config);
}

/* Those that go when they stop are in volatile-containers.json. */
static bool search_podman(const struct container_search *search, const char *folder)
{
    return search_files(search, folder, "/containers/storage/*-containers/*containers.json", NULL,
                        take_podman_list);
}

static bool search_moved_docker(const struct container_search *search)
{
    char *path = xasprintf("%s/etc/docker/daemon.json", search->root);
    json_object *settings = read_json(path);
    bool found = search_docker(search, as_name(member(settings, "data-root")));

    json_object_put(settings);
    free(path);
    return found;
}

/* NULL if unknown. The file is read itself, as a static program has no name service. */
static char *home_of(const char *root, unsigned long uid)
{
    char *path = xasprintf("%s/etc/passwd", root);
    FILE *users = fopen(path, "re");
    struct passwd user, *next;
    char *home = NULL;
    char line[4096];

    free(path);
    if (!users)
        return NULL;
    while (!home && fgetpwent_r(users, &user, line, sizeof(line), &next) == 0)
        if (user.pw_uid == uid)
            home = xstrdup(user.pw_dir);
    fclose(users);
    return home;
}

static bool search_rootless(const struct container_search *search, const char *cgroup_path)
{
    static const char manager[] = "/user@";
    const char *user = strstr(cgroup_path, manager);
    char *home = user ? home_of(search->root, strtoul(user + strlen(manager), NULL, 10)) : NULL;

    if (!home)
        return false;

    char *data = xasprintf("%s/.local/share", home);
    char *docker = xasprintf("%s/docker", data);
    bool found = search_podman(search, data) || search_docker(search, docker);

    free(docker);
    free(data);
    free(home);
    return found;
}

/* Whatever the runtime, the kubelet links each log as POD_NAMESPACE_CONTAINER-ID.log. */
static bool search_kubelet_logs(const struct container_search *search)
{
    bool found = false;
    glob_t files;

    list_files(search, "/var/log/containers", "/*_*_*-", ".log", &files);
    if (files.gl_pathc) {
        char *rest = strrchr(files.gl_pathv[0], '/') + 1;

        *strrchr(rest, '-') = '\0';

        const char *pod = strsep(&rest, "_");
        const char *namespace = strsep(&rest, "_");

        found = take_pod(search->names, namespace, pod, rest);
    }
    globfree(&files);
    return found;
}

static bool search_runtimes(const struct container_search *search, const char *cgroup_path)
{
    /* Podman's list is last, as CRI-O shares it and has better names elsewhere. */
    return search_bundles(search) || search_docker(search, "/var/lib/docker") ||
           search_docker(search, "/var/snap/docker/common/var-lib-docker") ||
           search_moved_docker(search) || search_kubelet_logs(search) ||
           search_rootless(search, cgroup_path) || search_podman(search, "/var/lib") ||
           search_podman(search, "/run");
}

struct cgroup_names containers_name_under(const char *root, const char *path)
{
    struct cgroup_names names = {0};

    cgroup_names_set_path(&names, path);
    if (names.container_id)
        search_runtimes(&(struct container_search){root, &names}, path);
    return names;
}

struct cgroup_names containers_name(const char *path)
{
    struct cgroup_names names = containers_name_under("", path);

    if (names.container_id && !names.runtime)
        search_runtimes(&(struct container_search){"/proc/1/root", &names}, path);
    return names;
}
