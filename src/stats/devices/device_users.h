/* How much of each device's busy time each application took. */
#pragma once

#include "model/evidence/load_log.h"
#include "select/scope.h"

struct device_user {
    const struct device *device;
    const struct process *process; /* the first of the application */
    struct load load;

    /* From its first I/O to its last, and all that the device did meanwhile */
    struct span active;
    struct load device_before;
    struct load device_after;

    struct device_user *same_hash;
};

struct device_users {
    struct scope scope;
    VEC(struct device_user *) users;

    /* The collector's own */
    struct map by_hash;
    struct device_user *last;
};

void device_users_observe(struct device_users *users, struct scope scope);
void device_users_free(struct device_users *users);
