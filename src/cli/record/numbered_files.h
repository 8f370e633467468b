/* PATH.1, PATH.2 and so on, of which only the newest few are kept. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/deque.h"
#include "cli/run/output_file.h"

struct numbered_files {
    const char *stem;
    uint64_t keep;
    bool bounds_size; /* the file being written counts among those kept */
    uint64_t number;
    uint64_t finished;
    DEQUE(uint64_t) kept; /* made by this run: no other file is ever removed */
    char path[PATH_MAX];  /* the latest */
    struct output_file file;
};

/* Numbers go on from an earlier run's. Fails if files could not be made there. */
int numbered_files_init(struct numbered_files *files, const char *stem, uint64_t keep,
                        struct error *error);

/*
 * Returns the new file's descriptor. The oldest is removed once the new one is finished; with
 * `bounds_size`, once it exists.
 */
int numbered_files_create(struct numbered_files *files, struct error *error);

int numbered_files_finish(struct numbered_files *files, struct error *error);

/* An unfinished file stays, as its whole chunks can be read. */
void numbered_files_free(struct numbered_files *files);
