#include "analysis/device_choice.h"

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

static bool is_mounted_at(const struct filesystem *filesystem, const char *path)
{
    size_t length = strlen(path);

    while (length > 1 && path[length - 1] == '/')
        length--;
    return filesystem->mount_point && strlen(filesystem->mount_point) == length &&
           memcmp(filesystem->mount_point, path, length) == 0;
}

bool device_answers_to(const struct catalog *catalog, const struct device *device, const char *name)
{
    const char *bare = bare_name(name);

    if (strcmp(bare, device->name) == 0 || (device->alias && strcmp(bare, device->alias) == 0) ||
        number_is(name, device->number))
        return true;
    vec_for_each (filesystem, &catalog->filesystems) {
        if (!is_mounted_at(*filesystem, name))
            continue;
        vec_for_each (member, &(*filesystem)->devices)
            if (*member == device)
                return true;
    }
    return false;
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
