/* Turns what someone called a device into the devices of a trace. For selection.c. */
#pragma once

#include "model/model.h"

/* Whether `name` is the device's path, name, dm alias or major:minor, or a path that it holds. */
bool device_answers_to(const struct catalog *catalog, const struct device *device,
                       const char *name);

/* Fails with the names that the trace does have, unless some device answers to `name`. */
int device_name_check(const struct catalog *catalog, const char *name, struct error *error);

/* The mount point, if `name` is a path inside a filesystem and so stands for all of it; or NULL. */
const char *mount_point_above(const struct catalog *catalog, const char *name);
