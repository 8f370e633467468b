#include "event/cgroup_names.h"

#include <string.h>

#include "base/memory.h"

static void replace(char **text, char *next)
{
    free(*text);
    *text = next;
}

/* Docker, containerd, CRI-O and Podman all put the id in the cgroup's name. The innermost counts.
 */
static char *container_id_in(const char *path)
{
    const char *id = NULL;

    for (const char *next = path; *next;) {
        size_t digits = strspn(next, "0123456789abcdef");

        if (digits == CONTAINER_ID_DIGITS)
            id = next;
        next += MAX(digits, 1);
    }
    return id ? xstrndup(id, CONTAINER_ID_DIGITS) : NULL;
}

static bool is_unit(const char *name, size_t length)
{
    static const char *const kinds[] = {".service", ".scope", ".socket", ".mount", ".swap"};

    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        size_t tail = strlen(kinds[i]);

        if (length > tail && memcmp(name + length - tail, kinds[i], tail) == 0)
            return true;
    }
    return false;
}

/* A user's own units lie within user@UID.service, so the innermost counts. */
static char *unit_in(const char *path)
{
    char *unit = NULL;

    for (const char *name = path; *name;) {
        size_t length = strcspn(name, "/");

        if (is_unit(name, length))
            replace(&unit, xstrndup(name, length));
        name += MAX(length, 1);
    }
    return unit;
}

static char *best_name(const struct cgroup_names *names)
{
    if (names->pod && names->container)
        return xasprintf("%s/%s", names->pod, names->container);
    if (names->pod || names->container)
        return xstrdup(names->pod ? names->pod : names->container);
    if (names->container_id)
        return xstrndup(names->container_id, SHORT_CONTAINER_ID);
    return names->unit ? xstrdup(names->unit) : NULL;
}

/* Whoever has borrowed the name keeps it, unless it has really changed. */
static void choose_best(struct cgroup_names *names)
{
    char *best = best_name(names);

    if (best && names->best && strcmp(best, names->best) == 0)
        free(best);
    else
        replace(&names->best, best);
}

void cgroup_names_set_path(struct cgroup_names *names, const char *path)
{
    replace(&names->container_id, container_id_in(path));
    replace(&names->unit, unit_in(path));
    choose_best(names);
}

void cgroup_names_set_container(struct cgroup_names *names, uint8_t runtime, const char *container,
                                const char *pod)
{
    names->runtime = runtime;
    replace(&names->container, container && *container ? xstrdup(container) : NULL);
    replace(&names->pod, pod && *pod ? xstrdup(pod) : NULL);
    choose_best(names);
}

bool cgroup_names_match(const struct cgroup_names *names, const char *wanted)
{
    const char *slash = names->pod ? strchr(names->pod, '/') : NULL;
    const char *const all[] = {names->best, names->container, names->pod, slash ? slash + 1 : NULL,
                               names->unit};

    for (size_t i = 0; i < ARRAY_SIZE(all); i++)
        if (all[i] && strcmp(all[i], wanted) == 0)
            return true;
    /* Any shorter, and a name such as "db" could be taken for an id. */
    return names->container_id && strlen(wanted) >= SHORT_CONTAINER_ID &&
           strncmp(names->container_id, wanted, strlen(wanted)) == 0;
}

void cgroup_names_free(struct cgroup_names *names)
{
    free(names->container_id);
    free(names->unit);
    free(names->container);
    free(names->pod);
    free(names->best);
    *names = (struct cgroup_names){0};
}
