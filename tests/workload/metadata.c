/* Steps that ask about files, change their attributes, or lock them. */
#include "async.h"
#include "timing.h"
#include "verbs.h"

#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/fanotify.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#define TRY(name, call)              \
    if (strcmp(wanted, name) == 0) { \
        return call;                 \
    }

static int64_t call_by_path(const char *wanted, const char *path, int fd)
{
    char text[PATH_MAX];
    struct stat status;
    struct statfs space;

    TRY("stat", stat(path, &status))
    TRY("statfs", statfs(path, &space))
    TRY("access", access(path, R_OK))
    TRY("readlink", readlink(path, text, sizeof(text)))
    TRY("link", linkat(fd, "", AT_FDCWD, path, AT_EMPTY_PATH))
    TRY("symlink", symlink("elsewhere", path))
    TRY("mkdir", mkdir(path, 0755))
    TRY("rmdir", rmdir(path))
    TRY("chmod", chmod(path, 0700))
    TRY("chown", chown(path, 1, 1))
    TRY("utimes", utimensat(AT_FDCWD, path, NULL, 0))
    TRY("getxattr", getxattr(path, "user.note", text, sizeof(text)))
    TRY("setxattr", setxattr(path, "user.note", memset(text, 'x', 1000), 1000, 0))
    errx(2, "unknown call %s", wanted);
}

static int64_t call_by_descriptor(const char *wanted, int fd)
{
    struct fstrim_range everything = {.len = UINT64_MAX};
    struct flock whole = {.l_type = F_WRLCK};
    char entries[1 << 15];

    TRY("chmod", fchmod(fd, 0700))
    TRY("utimes", futimens(fd, NULL))
    TRY("getdents", getdents64(fd, entries, sizeof(entries)))
    TRY("readahead", readahead(fd, 0, 1 << 16))
    TRY("fadvise", posix_fadvise(fd, 0, 1 << 16, POSIX_FADV_WILLNEED) ? -1 : 0)
    TRY("flock", flock(fd, LOCK_EX))
    TRY("fcntl", fcntl(fd, F_SETLKW, &whole))
    TRY("ofd", fcntl(fd, F_OFD_SETLKW, &whole))
    TRY("lease", (signal(SIGIO, SIG_IGN), fcntl(fd, F_SETLEASE, F_WRLCK)))
    TRY("fitrim", ioctl(fd, FITRIM, &everything))
    TRY("fifreeze", ioctl(fd, FIFREEZE, 0))
    TRY("fithaw", ioctl(fd, FITHAW, 0))
    errx(2, "unknown call %s", wanted);
}

void metadata_call(struct step *step)
{
    const char *name = step_word(step, 0);
    const char *path = step->count > 1 ? step_word(step, 1) : NULL;
    struct timing timing = timing_start(name, 0, 0);

    timing_finish_or_exit(&timing, path ? call_by_path(name, path, step->fd)
                                        : call_by_descriptor(name, step->fd));
}

void metadata_submit(struct step *step)
{
    const char *name = step_word(step, 0);
    const char *second = step->count > 2 ? step_word(step, 2) : NULL;
    struct timing timing = timing_start(name, 0, 0);

    timing_finish(&timing, async_call_by_path(name, step_word(step, 1), second));
}

void metadata_look(struct step *step)
{
    const char *path = step_word(step, 0);

    step->fd = open(path, O_RDONLY);
    if (step->fd < 0)
        err(1, "%s", path);
}

void metadata_scan(struct step *step)
{
    const char *path = step_word(step, 0);
    int listener = fanotify_init(FAN_CLASS_CONTENT, O_RDONLY);
    struct fanotify_event_metadata event;

    if (listener < 0 || fanotify_mark(listener, FAN_MARK_ADD, FAN_OPEN_PERM, AT_FDCWD, path) < 0)
        err(1, "fanotify");
    fputs("ready\n", stderr);
    if (read(listener, &event, sizeof(event)) < 0)
        err(1, "fanotify");
    usleep((useconds_t)step_number(step, "ms", 0) * 1000);
    if (write(listener, &(struct fanotify_response){event.fd, FAN_ALLOW},
              sizeof(struct fanotify_response)) < 0)
        err(1, "fanotify");
}
