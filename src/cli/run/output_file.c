#include "cli/run/output_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/macros.h"

enum {
    PRIVATE_MODE = 0600
};

static int fail(const struct output_file *file, const char *doing, struct error *error)
{
    return error_set(error, -errno, "cannot %s '%s': %m; choose another place", doing, file->path);
}

/* Creating the new name first claims it, on filesystems without RENAME_NOREPLACE too. */
static int claim_spare_name(struct output_file *file)
{
    for (unsigned serial = 1;; serial++) {
        if (serial == 1)
            snprintf(file->earlier, sizeof(file->earlier), "%s.old", file->path);
        else
            snprintf(file->earlier, sizeof(file->earlier), "%s.old.%u", file->path, serial);

        int fd = open(file->earlier, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE_MODE);

        if (fd >= 0)
            return close(fd);
        if (errno != EEXIST)
            return -1;
    }
}

static int keep_earlier(struct output_file *file, struct error *error)
{
    bool claimed = claim_spare_name(file) == 0;

    if (claimed && rename(file->path, file->earlier) == 0)
        return 0;

    int status = fail(file, "keep the earlier", error);

    if (claimed)
        unlink(file->earlier);
    file->earlier[0] = '\0';
    return status;
}

/* Callers ignore a failure, as some filesystems have no owners. */
static bool give_to_sudo_user(int fd)
{
    const char *uid = getenv("SUDO_UID");
    const char *gid = getenv("SUDO_GID");

    return geteuid() == 0 && uid &&
           fchown(fd, (uid_t)strtoul(uid, NULL, 10),
                  gid ? (gid_t)strtoul(gid, NULL, 10) : (gid_t)-1) == 0;
}

static int create_regular(struct output_file *file, struct error *error)
{
    struct stat found;
    int status = 0;

    /* An empty file, as mktemp(1) leaves, holds nothing to keep. */
    if (lstat(file->path, &found) == 0 && (found.st_size || unlink(file->path) != 0))
        status = keep_earlier(file, error);
    if (status)
        return status;
    file->fd = open(file->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE_MODE);
    if (file->fd < 0) {
        status = fail(file, "create", error);
        output_file_abandon(file);
        return status;
    }
    file->created = true;
    give_to_sudo_user(file->fd);
    return 0;
}

/* Or -1. As root, treating such a name as a file in the way would move the link in /dev aside. */
static int descriptor_named(const char *path)
{
    static const char *const standard[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr"};
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};

    for (size_t fd = 0; fd < ARRAY_SIZE(standard); fd++)
        if (strcmp(path, standard[fd]) == 0)
            return (int)fd;
    for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
        if (strncmp(path, folders[i], strlen(folders[i])) != 0)
            continue;

        const char *number = path + strlen(folders[i]);
        char *end;
        unsigned long fd = strtoul(number, &end, 10);

        if (end != number && !*end && fd <= INT_MAX)
            return (int)fd;
    }
    return strcmp(path, "-") == 0 ? STDOUT_FILENO : -1;
}

int output_file_create(struct output_file *file, const char *path, struct error *error)
{
    int descriptor = descriptor_named(path);
    struct stat found;

    *file = (struct output_file){.fd = -1, .path = path};
    if (descriptor >= 0)
        file->fd = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    else if (strlen(path) > PATH_MAX - sizeof(".old.4294967295"))
        errno = ENAMETOOLONG;
    else if (stat(path, &found) != 0 || S_ISREG(found.st_mode))
        return create_regular(file, error);
    else if (S_ISBLK(found.st_mode))
        return error_set(error, -EINVAL,
                         "'%s' is a block device, which writing would destroy; name a file instead",
                         path);
    else
        file->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    return file->fd < 0 ? fail(file, "write to", error) : 0;
}

bool output_reader_has_left(int fd)
{
    struct pollfd reader = {.fd = fd};

    return poll(&reader, 1, 0) > 0 && (reader.revents & POLLERR);
}

int output_file_close(struct output_file *file, struct error *error)
{
    int status = close(file->fd) == 0 ? 0 : fail(file, "finish", error);

    file->fd = -1;
    return status;
}

void output_file_abandon(struct output_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    file->fd = -1;
    if (file->earlier[0])
        rename(file->earlier, file->path);
    else if (file->created)
        unlink(file->path);
}

static bool is_empty(DIR *folder)
{
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            return false;
    return true;
}

int output_folder_create(const char *path, bool *created, struct error *error)
{
    *created = mkdir(path, S_IRWXU) == 0;

    int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC | (*created ? O_NOFOLLOW : 0);
    int fd = *created || errno == EEXIST ? open(path, flags) : -1;
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);

    if (!folder) {
        int status = fail(&(struct output_file){.path = path}, "make the folder", error);

        if (fd >= 0)
            close(fd);
        return status;
    }
    if (*created)
        give_to_sudo_user(fd);

    bool empty = is_empty(folder);

    closedir(folder);
    return empty ? 0
                 : error_set(error, -ENOTEMPTY,
                             "the folder '%s' is not empty; give -o a new one, or remove it", path);
}
