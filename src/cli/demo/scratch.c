#include "cli/demo/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/loop.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/units.h"

#define DEVICE_BYTES (256 * MIB)

enum {
    ATTACH_ATTEMPTS = 10 /* another program may take the free device first */
};

static int configure_free_loop(struct scratch *scratch, int control, int memory)
{
    struct loop_config config = {.fd = (unsigned)memory, .info.lo_flags = LO_FLAGS_AUTOCLEAR};
    int number = ioctl(control, LOOP_CTL_GET_FREE);

    if (number < 0)
        return -errno;
    snprintf(scratch->device, sizeof(scratch->device), "/dev/loop%d", number);

    int fd = open(scratch->device, O_RDWR | O_CLOEXEC);

    if (fd < 0)
        return -errno;
    if (ioctl(fd, LOOP_CONFIGURE, &config) != 0) {
        int status = -errno;

        close(fd);
        return status;
    }
    scratch->loop_fd = fd;
    return 0;
}

static int attach_loop(struct scratch *scratch, int memory, struct error *error)
{
    int control = open("/dev/loop-control", O_RDWR | O_CLOEXEC);
    int status = -EBUSY;

    if (control < 0)
        return error_set(error, -errno,
                         "cannot open /dev/loop-control: %m; the demo needs root "
                         "and the loop module");
    for (unsigned attempt = 0; attempt < ATTACH_ATTEMPTS && status == -EBUSY; attempt++)
        status = configure_free_loop(scratch, control, memory);
    close(control);
    if (!status)
        return 0;
    errno = -status;
    return error_set(error, status, "cannot set up a loop device: %m");
}

static int make_device(struct scratch *scratch, struct error *error)
{
    int memory = memfd_create("iotrail-demo", MFD_CLOEXEC);
    int status = memory >= 0 && ftruncate(memory, DEVICE_BYTES) == 0
                     ? attach_loop(scratch, memory, error)
                     : error_set(error, -errno, "cannot set memory aside for a device: %m");

    if (memory >= 0)
        close(memory);
    return status;
}

static int make_filesystem(struct scratch *scratch, struct error *error)
{
    /* PATH may lack sbin. Initialising everything now keeps that work out of the trace. */
    static const char *const programs[] = {"mkfs.ext4", "/usr/sbin/mkfs.ext4", "/sbin/mkfs.ext4"};
    char *words[] = {"mkfs.ext4",     "-q", "-b",
                     "4096",          "-E", "lazy_itable_init=0,lazy_journal_init=0",
                     scratch->device, NULL};
    int failure = ENOENT;
    int outcome;
    pid_t pid;

    for (size_t i = 0; i < ARRAY_SIZE(programs) && failure; i++)
        failure = posix_spawnp(&pid, programs[i], NULL, NULL, words, environ);
    if (failure)
        return error_set(error, -failure, "cannot run mkfs.ext4; install e2fsprogs");
    if (waitpid(pid, &outcome, 0) != pid || outcome != 0)
        return error_set(error, -EIO, "mkfs.ext4 failed on %s", scratch->device);
    return 0;
}

/* Covering a directory that exists, for this process alone, leaves nothing to remove. */
static int mount_privately(struct scratch *scratch, struct error *error)
{
    const char *mount_point = access("/mnt", F_OK) == 0 ? "/mnt" : "/tmp";

    if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0)
        return error_set(error, -errno, "cannot make a private mount namespace: %m");
    /* Without delayed allocation, a commit must first write everyone's new data. */
    if (mount(scratch->device, mount_point, "ext4", MS_NOATIME, "nodelalloc,data=ordered") != 0)
        return error_set(error, -errno, "cannot mount ext4 from %s: %m", scratch->device);
    scratch->mount_point = mount_point;
    return 0;
}

int scratch_open(struct scratch *scratch, struct error *error)
{
    *scratch = (struct scratch){.loop_fd = -1};

    int status = make_device(scratch, error);

    if (!status)
        status = make_filesystem(scratch, error);
    return status ? status : mount_privately(scratch, error);
}

void scratch_close(struct scratch *scratch)
{
    if (scratch->mount_point)
        umount2(scratch->mount_point, MNT_DETACH);
    if (scratch->loop_fd >= 0)
        close(scratch->loop_fd);
}
