/*
 * An ext4 filesystem on a loop device in memory, mounted in a private namespace. The kernel frees
 * all of it when the last process that uses it ends, however that happens.
 */
#pragma once

#include "base/error.h"

struct scratch {
    int loop_fd;
    char device[32];
    int mount_fd;            /* its top directory */
    const char *mount_point; /* NULL if it could be given none */
};

/* Moves the process into a new mount namespace. Close it even after a failure. */
int scratch_open(struct scratch *scratch, struct error *error);
void scratch_close(struct scratch *scratch);
