/*
 * Devices, mount points and cgroups are matched by name. Where just one on each side is left over,
 * as when a job moves from sda to nvme0n1, the two stand for each other.
 */
#pragma once

#include "base/vec.h"

enum side {
    BEFORE,
    AFTER,
    SIDE_COUNT
};

typedef VEC(const char *) name_list;

/* Both are NULL if there is no such pair. */
struct stand_in {
    const char *names[SIDE_COUNT];
};

/* The lists may have repeats, and are freed. The names are borrowed. */
struct stand_in stand_in_find(name_list lists[SIDE_COUNT]);

/* What `name`, from either side, is called afterwards. It may be NULL. */
const char *later_name(const struct stand_in *stand_in, const char *name);
