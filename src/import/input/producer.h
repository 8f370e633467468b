/* A child process that writes into a pipe, for a reader that wants a descriptor. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

/* `produce` runs in the child, and returns whether it wrote everything. Gives the end to read. */
int producer_start(bool (*produce)(void *context, int fd), void *context, pid_t *child,
                   struct error *error);

/* Once the pipe has ended. Returns whether the child wrote everything. */
bool producer_wait(pid_t child);

void producer_stop(pid_t child);
