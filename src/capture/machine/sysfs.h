/* Small files in /sys and /proc, named by a format. */
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

/* Without its last newline. False, with `text` empty, if it cannot be read. */
bool sysfs_read(char *text, size_t size, const char *format, ...) PRINTF_LIKE(3);

/* Zero if it cannot be read. */
uint64_t sysfs_number(const char *format, ...) PRINTF_LIKE(1);

bool sysfs_exists(const char *format, ...) PRINTF_LIKE(1);

/* NULL if there is no such folder. */
DIR *sysfs_list(const char *format, ...) PRINTF_LIKE(1);

/* The next name in the folder. At the end it closes the folder and returns NULL. */
const char *sysfs_next(DIR *folder);

/* Likewise, passing over what is not itself a folder. */
const char *sysfs_next_folder(DIR *folder);
