/*
 * An ext4 filesystem on a loop device in memory, mounted in a private namespace. The kernel frees
 * all of it when the last process that uses it ends, however that happens.
 */
#pragma once

#include "base/error.h"

struct scratch {
    int loop_fd;
    char device[32];
    const char *mount_point; /* NULL until it is mounted */
};

/* Moves the process into a new mount namespace. Close it even after a failure. */
int scratch_open(struct scratch *scratch, struct error *error);
void scratch_close(struct scratch *scratch);
