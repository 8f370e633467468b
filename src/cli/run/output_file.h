/* A file that a command writes: private, its asker's, and never at the cost of an earlier one. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "base/error.h"

struct output_file {
    int fd;
    const char *path;
    bool created;           /* false for "-", a pipe or a character device */
    char earlier[PATH_MAX]; /* the new name of the file that was there, or empty */
};

/* "-" is standard output. A file that is in the way becomes PATH.old, PATH.old.2 and so on. */
int output_file_create(struct output_file *file, const char *path, struct error *error);

/* Whether `fd` is a pipe whose reader has closed it. */
bool output_reader_has_left(int fd);

int output_file_close(struct output_file *file, struct error *error);

/* Instead of closing: removes the file and puts the earlier one back. */
void output_file_abandon(struct output_file *file);

/* For files that are read as a set: makes the folder, or accepts an empty one. */
int output_folder_create(const char *path, bool *created, struct error *error);
