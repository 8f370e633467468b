/*
 * How the traced machine was set up. A setting has the name of the kernel's file, such as
 * "scheduler", "dirty_ratio" or "io.max"; docs/json.md lists them. Every value is the one in force
 * at the model's present time, is NULL when it was not recorded, and is borrowed until the model
 * is next fed. Values are raw bytes from the trace: escape them on output.
 */
#pragma once

#include "model/entities.h"

struct model;

struct setting {
    uint8_t scope; /* enum setting_scope */
    uint32_t id;   /* of the device, filesystem or cgroup */
    char *name;
    char *value;
    char *first_value;   /* if it has changed during the trace; otherwise NULL */
    uint64_t changed_ns; /* when it was last found changed */
};

const char *machine_setting(const struct model *model, const char *name);

/* A partition has the settings of its disk. */
const char *device_setting(const struct model *model, const struct device *device,
                           const char *name);

const char *filesystem_setting(const struct model *model, uint32_t filesystem, const char *name);

/* The whole file: "max" or "" where nothing is limited, and a line per device in "io.max". */
const char *cgroup_setting(const struct model *model, uint32_t cgroup_id, const char *name);

struct cgroup_limit {
    const struct cgroup *cgroup; /* the one that sets it, which has a path; NULL if none does */
    const char *name;            /* as it was asked for; NULL if none does */
    char value[160];             /* for a device, its line without the device's number */
};

/*
 * The nearest of a cgroup and its ancestors whose file `name` sets something: not "max", nor a
 * default weight. With a `device`, only the line for its disk counts; without, any line does.
 */
struct cgroup_limit cgroup_nearest_limit(const struct model *model, uint32_t cgroup_id,
                                         const char *name, const struct device *device);

/* For whom io.latency holds a cgroup back: the sibling, or ancestor's, with the lowest target. */
struct cgroup_limit cgroup_protected_sibling(const struct model *model, uint32_t cgroup_id,
                                             const struct device *device);

/* Every setting, in the order they were first recorded. NULL past the last. */
const struct setting *setting_at(const struct model *model, size_t index);

/* Whose it is: "machine", a device's name, a mount point or a cgroup's path. NULL if unnamed. */
const char *setting_owner(const struct model *model, const struct setting *setting);

/* For the model alone */
void on_setting(struct model *model, const struct setting_event *event);
void settings_free(struct model *model);
