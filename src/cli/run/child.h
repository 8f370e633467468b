/* The COMMAND after "--": forked first, so that the probes know it before it runs. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct child_options {
    char **words;
    int (*function)(const void *argument); /* run instead when there are no words */
    const void *argument;
    const char *user;      /* or NULL */
    bool output_to_stderr; /* when standard output carries data for a program */
};

/* A zeroed one is no child. */
struct child {
    pid_t pid;
    const char *name;
    int channel; /* open while it is held */
    bool held;
    bool ended;
    int exit_status; /* as a shell would give it */
};

int child_fork_held(struct child *child, const struct child_options *options, struct error *error);

/* Lets it run. Fails if its program could not be started. */
int child_release(struct child *child, struct error *error);

bool child_has_ended(struct child *child);

/*
 * Asks a child that outlived the tracing to terminate; its exit status then stays zero. False if
 * it is still there after a moment, as one stuck on a disk would be.
 */
bool child_finish(struct child *child);
