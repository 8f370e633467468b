#include "capture/machine/sysfs.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define FORMAT_PATH(path, format)                         \
    do {                                                  \
        va_list arguments;                                \
        va_start(arguments, format);                      \
        vsnprintf(path, sizeof(path), format, arguments); \
        va_end(arguments);                                \
    } while (0)

bool sysfs_read(char *text, size_t size, const char *format, ...)
{
    char path[PATH_MAX];

    FORMAT_PATH(path, format);
    text[0] = '\0';

    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return false;

    ssize_t length = read(fd, text, size - 1);

    close(fd);
    if (length < 0)
        return false;
    text[length - (length && text[length - 1] == '\n')] = '\0';
    return true;
}

uint64_t sysfs_number(const char *format, ...)
{
    char path[PATH_MAX];
    char text[32];

    FORMAT_PATH(path, format);
    sysfs_read(text, sizeof(text), "%s", path);
    return strtoull(text, NULL, 10);
}

bool sysfs_exists(const char *format, ...)
{
    char path[PATH_MAX];

    FORMAT_PATH(path, format);
    return access(path, F_OK) == 0;
}

DIR *sysfs_list(const char *format, ...)
{
    char path[PATH_MAX];

    FORMAT_PATH(path, format);
    return opendir(path);
}

static const char *next_entry(DIR *folder, bool only_folders)
{
    if (!folder)
        return NULL;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.' && (!only_folders || entry->d_type == DT_DIR))
            return entry->d_name;
    closedir(folder);
    return NULL;
}

const char *sysfs_next(DIR *folder)
{
    return next_entry(folder, false);
}

const char *sysfs_next_folder(DIR *folder)
{
    return next_entry(folder, true);
}
