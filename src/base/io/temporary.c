#include "base/io/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"

int temporary_file(struct error *error)
{
    const char *folder = getenv("TMPDIR");
    char path[PATH_MAX];
    bool chosen = folder && *folder;

    if (!chosen)
        folder = "/tmp";
    snprintf(path, sizeof(path), "%s/iotrail-XXXXXX", folder);

    int fd = mkostemp(path, O_CLOEXEC);

    /* An initramfs or a container may have no /tmp, or one that cannot be written. */
    if (fd < 0 && !chosen && (fd = memfd_create("iotrail", MFD_CLOEXEC)) >= 0)
        return fd;
    if (fd < 0)
        return error_set(error, -errno,
                         "cannot make a temporary file in %s: %s; set TMPDIR to a writable folder",
                         folder, strerror(errno));
    unlink(path);
    return fd;
}

int temporary_stream(FILE **stream, struct error *error)
{
    int fd = temporary_file(error);

    if (fd < 0)
        return fd;
    *stream = must_allocate(fdopen(fd, "w+"));
    return 0;
}
