#include "model/settings.h"

#include <stdio.h>

#include "base/memory.h"
#include "model/names/tasks.h"

/* A damaged trace must not make a look-up slow. The recorder writes under twenty. */
enum {
    MAX_SETTINGS_PER_OWNER = 128,
    MAX_NAMESAKES = 4,
};

static uint64_t owner_key(unsigned scope, uint32_t id)
{
    return (uint64_t)scope << 32 | id;
}

static struct setting *find_setting(const struct model *model, unsigned scope, uint32_t id,
                                    const char *name)
{
    const setting_list *owned = map_get(&model->settings.by_owner, owner_key(scope, id));

    if (owned)
        vec_for_each (setting, owned)
            if (strcmp((*setting)->name, name) == 0)
                return *setting;
    return NULL;
}

static const char *value_of(const struct model *model, unsigned scope, uint32_t id,
                            const char *name)
{
    const struct setting *setting = find_setting(model, scope, id, name);

    return setting ? setting->value : NULL;
}

const char *machine_setting(const struct model *model, const char *name)
{
    return value_of(model, SETTING_MACHINE, 0, name);
}

const char *device_setting(const struct model *model, const struct device *device, const char *name)
{
    return device ? value_of(model, SETTING_DEVICE, device->disk->number, name) : NULL;
}

const char *filesystem_setting(const struct model *model, uint32_t filesystem, const char *name)
{
    return value_of(model, SETTING_FILESYSTEM, filesystem, name);
}

const char *cgroup_setting(const struct model *model, uint32_t cgroup_id, const char *name)
{
    return value_of(model, SETTING_CGROUP, cgroup_id, name);
}

/* How the cgroup files of v2 and v1 say that nothing is set. */
static bool sets_nothing(const char *line)
{
    static const char *const unset[] = {"", "max", "-1", "default 100"};

    for (size_t i = 0; i < ARRAY_SIZE(unset); i++)
        if (strcmp(line, unset[i]) == 0)
            return true;
    return strncmp(line, "max ", strlen("max ")) == 0 || strstr(line, "enable=0") ||
           strtoull(line, NULL, 10) > INT64_MAX / 2;
}

static struct cgroup_limit limit_of(const struct model *model, const struct cgroup *cgroup,
                                    const char *name, const struct device *device)
{
    const char *line = cgroup_setting(model, cgroup->id, name);
    struct cgroup_limit limit = {0};
    char number[32] = "";

    if (device)
        snprintf(number, sizeof(number), "%u:%u ", DEVICE_MAJOR(device->disk->number),
                 DEVICE_MINOR(device->disk->number));
    while (line && *line) {
        size_t length = strcspn(line, "\n");
        size_t skip = strlen(number);

        if (strncmp(line, number, skip) == 0) {
            snprintf(limit.value, sizeof(limit.value), "%.*s", (int)(length - skip), line + skip);
            if (!sets_nothing(limit.value)) {
                limit.cgroup = cgroup;
                limit.name = name;
                return limit;
            }
        }
        line += length + (line[length] != '\0');
    }
    return (struct cgroup_limit){0};
}

/*
 * The cgroup at the first `length` bytes of `path` that has the setting. A path is borne again
 * when a service restarts, and once in each hierarchy of v1.
 */
static const struct cgroup *cgroup_with(const struct model *model, const char *path, size_t length,
                                        const char *name)
{
    const struct cgroup *cgroup = cgroup_at_path(model, path, length);

    for (unsigned tries = 0; cgroup && tries < MAX_NAMESAKES; tries++, cgroup = cgroup->namesake)
        if (cgroup_setting(model, cgroup->id, name))
            return cgroup;
    return NULL;
}

/* Of the path that is `length` bytes long. The root's is "/", and its own parent's is zero. */
static size_t parent_length(const char *path, size_t length)
{
    const char *slash = length > 1 ? memrchr(path, '/', length) : NULL;

    return slash ? MAX((size_t)(slash - path), 1) : 0;
}

struct cgroup_limit cgroup_nearest_limit(const struct model *model, uint32_t cgroup_id,
                                         const char *name, const struct device *device)
{
    const struct cgroup *own = map_get(&model->cgroups, cgroup_id);

    if (!own || !own->path)
        return (struct cgroup_limit){0};

    struct cgroup_limit limit = limit_of(model, own, name, device);
    size_t length = strlen(own->path);

    while (!limit.cgroup && (length = parent_length(own->path, length))) {
        const struct cgroup *ancestor = cgroup_with(model, own->path, length, name);

        if (ancestor)
            limit = limit_of(model, ancestor, name, device);
    }
    return limit;
}

/* Whether `other` is a sibling of the cgroup at `path`, or of one of its ancestors. */
static bool is_beside(const char *path, const char *other)
{
    size_t length = strlen(other);
    size_t shared = parent_length(other, length);

    if (!shared || strncmp(path, other, shared) != 0 || !path[shared] ||
        (shared > 1 && path[shared] != '/'))
        return false;
    return strncmp(path, other, length) != 0 || (path[length] && path[length] != '/');
}

struct cgroup_limit cgroup_protected_sibling(const struct model *model, uint32_t cgroup_id,
                                             const struct device *device)
{
    const struct cgroup *own = map_get(&model->cgroups, cgroup_id);
    struct cgroup_limit best = {0};
    uint64_t lowest = UINT64_MAX;

    if (!own || !own->path)
        return best;
    vec_for_each (entry, &model->settings.latency_targets) {
        const struct cgroup *other = map_get(&model->cgroups, (*entry)->id);

        if (!other || !other->path || !is_beside(own->path, other->path))
            continue;

        struct cgroup_limit limit = limit_of(model, other, "io.latency", device);
        const char *target = strstr(limit.value, "target=");
        uint64_t target_us = target ? strtoull(target + strlen("target="), NULL, 10) : 0;

        if (target_us && target_us < lowest) {
            lowest = target_us;
            best = limit;
        }
    }
    return best;
}

const struct setting *setting_at(const struct model *model, size_t index)
{
    return index < model->settings.all.count ? model->settings.all.items[index] : NULL;
}

const char *setting_owner(const struct model *model, const struct setting *setting)
{
    if (setting->scope == SETTING_DEVICE) {
        const struct device *device = map_get(&model->devices, setting->id);

        return device ? device->name : NULL;
    }
    if (setting->scope == SETTING_FILESYSTEM) {
        const struct filesystem *filesystem = map_get(&model->filesystems, setting->id);

        return filesystem ? filesystem->mount_point : NULL;
    }
    if (setting->scope == SETTING_CGROUP) {
        const struct cgroup *cgroup = map_get(&model->cgroups, setting->id);

        return cgroup ? cgroup->path : NULL;
    }
    return "machine";
}

static struct setting *add_setting(struct model *model, const struct setting_event *event,
                                   const char *name)
{
    uint64_t key = owner_key(event->scope, event->id);
    setting_list *owned = map_get(&model->settings.by_owner, key);

    if (!owned) {
        owned = xcalloc(1, sizeof(*owned));
        map_put(&model->settings.by_owner, key, owned);
    }
    if (owned->count >= MAX_SETTINGS_PER_OWNER)
        return NULL;

    struct setting *setting = xcalloc(1, sizeof(*setting));

    *setting = (struct setting){.scope = event->scope, .id = event->id, .name = xstrdup(name)};
    vec_push(owned, setting);
    vec_push(&model->settings.all, setting);
    return setting;
}

static void change_setting(struct model *model, struct setting *setting, char *value)
{
    bool was_ever_set = setting->value && (setting->first_value || *setting->value);

    if (!was_ever_set && *value && setting->scope == SETTING_CGROUP &&
        strcmp(setting->name, "io.latency") == 0)
        vec_push(&model->settings.latency_targets, setting);
    if (setting->value)
        setting->changed_ns = model->now_ns;
    if (setting->first_value)
        free(setting->value);
    else
        setting->first_value = setting->value;
    setting->value = value;
}

void on_setting(struct model *model, const struct setting_event *event)
{
    if (event->scope >= SETTING_SCOPE_COUNT)
        return;

    char *name = blob_copy(event->name);
    char *value = blob_copy(event->value);
    struct setting *setting = find_setting(model, event->scope, event->id, name);

    if (!setting)
        setting = add_setting(model, event, name);
    if (setting && !(setting->value && strcmp(setting->value, value) == 0))
        change_setting(model, setting, value);
    else
        free(value);
    free(name);
}

void settings_free(struct model *model)
{
    vec_for_each (setting, &model->settings.all) {
        free((*setting)->name);
        free((*setting)->value);
        free((*setting)->first_value);
        free(*setting);
    }
    map_for_each (entry, &model->settings.by_owner)
        vec_free((setting_list *)entry->value);
    map_free_with_values(&model->settings.by_owner);
    vec_free(&model->settings.all);
    vec_free(&model->settings.latency_targets);
}
