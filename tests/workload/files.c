/* Steps that act on files other than by read and write. */
#include "timing.h"
#include "verbs.h"

#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define PAGE_BYTES 4096

static int create(const char *path, int flags)
{
    int fd = open(path, O_RDWR | O_CREAT | flags, 0644);

    if (fd < 0)
        err(1, "%s", path);
    return fd;
}

void files_open(struct step *step)
{
    const char *path = step_word(step, 0);
    int direct = step_flag(step, "direct") ? O_DIRECT : 0;
    int dsync = step_flag(step, "dsync") ? O_DSYNC : 0;
    struct timing timing = timing_start("open", 0, 0);

    step->fd = create(path, direct | dsync);
    timing_finish(&timing, step->fd);
}

void files_close(struct step *step)
{
    struct timing timing = timing_start("close", 0, 0);

    timing_finish_or_exit(&timing, close(step->fd));
    step->fd = -1;
}

void files_sync(struct step *step)
{
    struct timing timing = timing_start(step->verb, 0, 0);
    int result = 0;

    if (strcmp(step->verb, "fsync") == 0)
        result = fsync(step->fd);
    else if (strcmp(step->verb, "fdatasync") == 0)
        result = fdatasync(step->fd);
    else if (strcmp(step->verb, "syncfs") == 0)
        result = syncfs(step->fd);
    else
        sync();
    timing_finish_or_exit(&timing, result);
}

void files_fallocate(struct step *step)
{
    struct timing timing = timing_start("fallocate", 0, step_number(step, "size", PAGE_BYTES));

    timing_finish_or_exit(&timing, fallocate(step->fd, 0, 0, timing.bytes));
}

void files_riddle(struct step *step)
{
    int64_t size = step_number(step, "size", PAGE_BYTES);

    for (int64_t at = 0; at < size; at += 2 * (int64_t)PAGE_BYTES)
        if (fallocate(step->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, at, PAGE_BYTES) != 0)
            err(1, "fallocate");
}

void files_truncate(struct step *step)
{
    struct timing timing = timing_start("truncate", 0, step_number(step, "size", 0));

    timing_finish_or_exit(&timing, ftruncate(step->fd, timing.bytes));
}

void files_rename(struct step *step)
{
    struct timing timing = timing_start("rename", 0, 0);

    timing_finish_or_exit(&timing, rename(step_word(step, 0), step_word(step, 1)));
}

void files_unlink(struct step *step)
{
    struct timing timing = timing_start("unlink", 0, 0);

    timing_finish_or_exit(&timing, unlink(step_word(step, 0)));
}

void files_discard(struct step *step)
{
    struct timing timing =
        timing_start("discard", step_number(step, "at", 0), step_number(step, "size", PAGE_BYTES));
    uint64_t range[] = {(uint64_t)timing.offset, (uint64_t)timing.bytes};

    timing_finish_or_exit(&timing, ioctl(step->fd, BLKDISCARD, range));
}

void files_evict(struct step *step)
{
    if (posix_fadvise(step->fd, 0, 0, POSIX_FADV_DONTNEED) != 0)
        errx(1, "cannot evict the file's pages");
}

void files_map(struct step *step)
{
    int64_t offset = step_number(step, "at", 0);
    int64_t size = step_number(step, "size", PAGE_BYTES);
    bool write = step_flag(step, "write");
    char *memory = mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_SHARED, step->fd, offset);
    volatile char *bytes = memory;

    /* Without readahead, each page that is not cached is one major fault. */
    if (memory == MAP_FAILED || madvise(memory, (size_t)size, MADV_RANDOM) < 0)
        err(1, "mmap");
    for (int64_t at = 0; at < size; at += PAGE_BYTES) {
        struct timing timing = timing_start("touch", offset + at, PAGE_BYTES);

        if (write)
            bytes[at] = 'm';
        else
            (void)bytes[at];
        timing_finish(&timing, 0);
    }
    if (step_flag(step, "msync")) {
        struct timing timing = timing_start("msync", offset, size);

        timing_finish_or_exit(&timing, msync(memory, (size_t)size, MS_SYNC));
    }
    munmap(memory, (size_t)size);
}

void files_copy(struct step *step)
{
    int target = create(step_word(step, 0), 0);
    const char *api = step_text(step, "api", "sendfile");
    struct timing timing = timing_start(api, 0, step_number(step, "size", PAGE_BYTES));
    size_t size = (size_t)timing.bytes;
    off_t from = 0;

    if (strcmp(api, "sendfile") == 0)
        timing_finish_or_exit(&timing, sendfile(target, step->fd, &from, size));
    else if (strcmp(api, "copy_file_range") == 0)
        timing_finish_or_exit(&timing, copy_file_range(step->fd, &from, target, NULL, size, 0));
    else
        errx(2, "unknown api %s", api);
    close(target);
}

void files_scatter(struct step *step)
{
    static const char page[PAGE_BYTES] = "scattered";
    const char *folder = step_word(step, 0);
    int64_t count = step_number(step, "count", 1);
    struct timing timing = timing_start("scatter", 0, PAGE_BYTES);

    for (int i = 0; i < count; i++) {
        char path[PATH_MAX];
        int fd;

        snprintf(path, sizeof(path), "%s/%d", folder, i);
        fd = create(path, 0);
        if (write(fd, page, sizeof(page)) != sizeof(page))
            err(1, "%s", path);
        close(fd);
    }
    timing_finish(&timing, count);
}
