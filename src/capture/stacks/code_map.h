/* Which files a process has mapped as code, and how to reach them through its own root. */
#pragma once

#include <stdint.h>

#include "base/vec.h"
#include "bpf/include/stack_abi.h"

struct mapped_file {
    uint64_t start; /* of all its mappings */
    uint64_t end;
    uint64_t first_end;  /* where the first of them ends */
    uint64_t code_start; /* of the executable ones */
    uint64_t code_end;
    uint64_t device;
    uint64_t inode;
    char *path;
};

struct code_map {
    VEC(struct mapped_file) files; /* by address */
    uint64_t hash;                 /* the same for a process and its forks */
    uint32_t pid;
    int root;
};

/* False, with nothing to free, if the process is gone, is closed to us or runs another program. */
bool code_map_read(struct code_map *map, uint32_t pid, const struct code_layout *layout);
void code_map_free(struct code_map *map);

/* These return a descriptor of a regular file, or -1. */
int code_map_open(const struct code_map *map, const struct mapped_file *file);
int code_map_open_path(const struct code_map *map, const char *path);
int code_map_open_debug_file(const struct code_map *map, const unsigned char *build_id, int size);
