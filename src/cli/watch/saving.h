/* One full recording, made by `iotrail record` into memory and then copied to a folder. */
#pragma once

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

#include "cli/args/options.h"

/* Set the first five. Nothing may be touched from saving_start() until `is_done`. */
struct saving {
    const char *folder;
    uint64_t budget_bytes; /* for all the traces there */
    uint64_t duration_ns;
    const word_list *devices;
    VEC(char *) notes; /* for the trace; they are freed with it */

    atomic_bool is_done;
    int status;
    struct error error;
    char path[PATH_MAX];
    uint64_t bytes;
    uint64_t cpu_ns;
    uint64_t removed; /* older traces, to keep within the budget */

    /* Its own */
    pthread_t thread;
    atomic_int recorder;
};

/* All that can wait for a disk happens on a thread. */
int saving_start(struct saving *saving, struct error *error);

/* Ends the recording early. */
void saving_hurry(struct saving *saving);

/* Once it is done. */
void saving_free(struct saving *saving);
