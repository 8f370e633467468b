#include "cli/record/numbered_files.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum {
    NUMBER_MAX_DIGITS = 18
};

/* Zero unless `name` is `base`, a dot and digits. */
static uint64_t number_in(const char *name, const char *base)
{
    size_t length = strlen(base);

    if (strncmp(name, base, length) != 0 || name[length] != '.')
        return 0;

    const char *digits = name + length + 1;

    if (digits[strspn(digits, "0123456789")] || strlen(digits) > NUMBER_MAX_DIGITS)
        return 0;
    return strtoull(digits, NULL, 10);
}

int numbered_files_init(struct numbered_files *files, const char *stem, uint64_t keep,
                        struct error *error)
{
    const char *slash = strrchr(stem, '/');
    const char *base = slash ? slash + 1 : stem;
    char folder[PATH_MAX];

    *files = (struct numbered_files){.stem = stem, .keep = keep, .file.fd = -1};
    if (!*base || strlen(base) > NAME_MAX - 1 - NUMBER_MAX_DIGITS)
        return error_set(error, -EINVAL,
                         "cannot make numbered files from '%s'; give -o a short file name", stem);
    snprintf(folder, sizeof(folder), "%.*s.", (int)(base - stem), stem);

    DIR *listing = access(folder, W_OK) == 0 ? opendir(folder) : NULL;

    if (!listing)
        return error_set(error, -errno, "cannot create '%s.1': %m; choose another place with -o",
                         stem);
    for (const struct dirent *entry; (entry = readdir(listing));)
        files->number = MAX(files->number, number_in(entry->d_name, base));
    closedir(listing);
    return 0;
}

static const char *set_path(struct numbered_files *files, uint64_t number)
{
    snprintf(files->path, sizeof(files->path), "%s.%" PRIu64, files->stem, number);
    return files->path;
}

static void remove_surplus(struct numbered_files *files)
{
    if (deque_size(&files->kept) <= files->keep)
        return;
    /* The user may have moved it away. */
    unlink(set_path(files, deque_at(&files->kept, 0)));
    deque_drop_first(&files->kept);
    set_path(files, files->number);
}

int numbered_files_create(struct numbered_files *files, struct error *error)
{
    int status = output_file_create(&files->file, set_path(files, ++files->number), error);

    if (status)
        return status;
    deque_push(&files->kept, files->number);
    if (files->bounds_size)
        remove_surplus(files);
    return files->file.fd;
}

int numbered_files_finish(struct numbered_files *files, struct error *error)
{
    int status = output_file_close(&files->file, error);

    files->finished++;
    if (status == 0)
        remove_surplus(files);
    return status;
}

void numbered_files_free(struct numbered_files *files)
{
    if (files->file.fd >= 0)
        close(files->file.fd);
    deque_free(&files->kept);
}
