#include "select/device_choice.h"

#include <errno.h>
#include <stdio.h>

#include "base/spelling.h"

enum {
    MAX_LISTED = 24
};

static const char *without_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

static const char *bare_name(const char *name)
{
    return without_prefix(without_prefix(name, "/dev/mapper/"), "/dev/");
}

static bool number_is(const char *name, uint32_t number)
{
    char with_colon[24];
    char with_comma[24];

    snprintf(with_colon, sizeof(with_colon), "%u:%u", DEVICE_MAJOR(number), DEVICE_MINOR(number));
    snprintf(with_comma, sizeof(with_comma), "%u,%u", DEVICE_MAJOR(number), DEVICE_MINOR(number));
    return strcmp(name, with_colon) == 0 || strcmp(name, with_comma) == 0;
}

/* The length of the mount point if `path` is at or below it. The root would match any typo. */
static size_t mount_depth(const struct filesystem *filesystem, const char *path)
{
    size_t length = filesystem->mount_point ? strlen(filesystem->mount_point) : 0;

    if (!length || strncmp(path, filesystem->mount_point, length) != 0)
        return 0;
    return !path[length] || path[length] == '/' ? length : 0;
}

static bool holds_path(const struct catalog *catalog, const struct device *device, const char *path)
{
    size_t deepest = 0;
    size_t own = 0;

    vec_for_each (filesystem, &catalog->filesystems) {
        size_t depth = mount_depth(*filesystem, path);

        deepest = MAX(deepest, depth);
        vec_for_each (member, &(*filesystem)->devices)
            if (*member == device)
                own = MAX(own, depth);
    }
    return own && own == deepest;
}

const char *mount_point_above(const struct catalog *catalog, const char *name)
{
    const char *found = NULL;
    size_t deepest = 0;

    vec_for_each (filesystem, &catalog->filesystems)
        if ((*filesystem)->devices.count && mount_depth(*filesystem, name) > deepest) {
            deepest = mount_depth(*filesystem, name);
            found = (*filesystem)->mount_point;
        }
    return name[deepest + strspn(name + deepest, "/")] ? found : NULL;
}

bool device_answers_to(const struct catalog *catalog, const struct device *device, const char *name)
{
    const char *bare = bare_name(name);

    return strcmp(bare, device->name) == 0 || (device->alias && strcmp(bare, device->alias) == 0) ||
           number_is(name, device->number) || holds_path(catalog, device, name);
}

static const char *closest_name(const struct catalog *catalog, const char *name)
{
    struct spelling spelling = {.typed = bare_name(name)};

    vec_for_each (device, &catalog->devices) {
        spelling_consider(&spelling, (*device)->name);
        if ((*device)->alias)
            spelling_consider(&spelling, (*device)->alias);
    }
    vec_for_each (filesystem, &catalog->filesystems)
        if ((*filesystem)->mount_point)
            spelling_consider(&spelling, (*filesystem)->mount_point);
    return spelling.best;
}

static void list_devices(const struct catalog *catalog, char *text, size_t size)
{
    size_t used = 0;

    snprintf(text, size, "none");
    for (size_t i = 0; i < catalog->devices.count && i <= MAX_LISTED && used < size; i++)
        used += (size_t)snprintf(text + used, size - used, "%s%s", i ? ", " : "",
                                 i < MAX_LISTED ? catalog->devices.items[i]->name : "...");
}

int device_name_check(const struct catalog *catalog, const char *name, struct error *error)
{
    char known[512];

    vec_for_each (device, &catalog->devices)
        if (device_answers_to(catalog, *device, name))
            return 0;

    const char *closest = closest_name(catalog, name);

    list_devices(catalog, known, sizeof(known));
    if (closest)
        return error_set(error, -ENODEV,
                         "the trace has no device '%s'; did you mean '%s'? It has %s", name,
                         closest, known);
    return error_set(error, -ENODEV, "the trace has no device '%s'; it has %s", name, known);
}
