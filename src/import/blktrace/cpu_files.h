/* blktrace writes a file for each device and CPU: NAME.blktrace.N. */
#pragma once

#include "import/input/stream.h"

enum {
    MAX_CPU_FILES = 16384
};

struct path_list {
    char **items;
    size_t count;
    size_t capacity;
};

/* "NAME.blktrace.N", perhaps with a compressor's suffix. */
bool is_cpu_file_name(const char *path);

/* Adds the set that `path` is a member, the prefix or the folder of. Returns how many match. */
int cpu_files_find(const char *path, struct path_list *found);

struct cpu_set {
    struct stream_list streams;
    uint32_t cpus;     /* that the files are named for; zero if they have no such names */
    char missing[256]; /* a clause on the files that the others' numbers show to be, or empty */
};

/* Leaves out repeats, and empty files. */
int cpu_files_open(struct path_list *paths, struct cpu_set *set, struct error *error);

void path_list_free(struct path_list *list);

/* The files of a set share a budget. */
size_t cpu_file_buffer_bytes(size_t file_count);
