#include "cli/demo/scratch.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/loop.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <unistd.h>

#include "base/units.h"
#include "empty_ext4.packed.h"

/* As in empty_ext4.py */
#define DEVICE_BYTES (256 * MIB)
#define BLOCK_BYTES 4096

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

static bool write_filesystem(int memory)
{
    struct __attribute__((packed)) {
        uint64_t offset;
        char bytes[BLOCK_BYTES];
    } *blocks = unpack(&empty_ext4);
    bool written = ftruncate(memory, DEVICE_BYTES) == 0;

    for (size_t i = 0; written && i < empty_ext4.unpacked_size / sizeof(*blocks); i++)
        written = pwrite(memory, blocks[i].bytes, BLOCK_BYTES, (off_t)le64toh(blocks[i].offset)) ==
                  BLOCK_BYTES;
    free(blocks);
    return written;
}

static int make_device(struct scratch *scratch, struct error *error)
{
    int memory = memfd_create("iotrail-demo", MFD_CLOEXEC);
    int status = memory >= 0 && write_filesystem(memory)
                     ? attach_loop(scratch, memory, error)
                     : error_set(error, -errno, "cannot set memory aside for a device: %m");

    if (memory >= 0)
        close(memory);
    return status;
}

/* It needs no mount point, which a bare root may lack. */
static int mount_detached(struct scratch *scratch, struct error *error)
{
    int ext4 = fsopen("ext4", FSOPEN_CLOEXEC);

    /* Without delayed allocation, a commit must first write everyone's new data. */
    if (ext4 >= 0 && fsconfig(ext4, FSCONFIG_SET_STRING, "source", scratch->device, 0) == 0 &&
        fsconfig(ext4, FSCONFIG_SET_FLAG, "nodelalloc", NULL, 0) == 0 &&
        fsconfig(ext4, FSCONFIG_SET_STRING, "data", "ordered", 0) == 0 &&
        fsconfig(ext4, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
        scratch->mount_fd = fsmount(ext4, FSMOUNT_CLOEXEC, MOUNT_ATTR_NOATIME);

    int status = scratch->mount_fd >= 0
                     ? 0
                     : error_set(error, -errno, "cannot mount ext4 from %s: %m%s", scratch->device,
                                 errno == ENODEV ? "; load the ext4 module" : "");

    if (ext4 >= 0)
        close(ext4);
    return status;
}

/*
 * A trace has the options of those mounts only that are in the mount table. Covering a directory
 * that exists, for this process alone, leaves nothing to remove.
 */
static void attach_privately(struct scratch *scratch)
{
    const char *mount_point = access("/mnt", F_OK) == 0 ? "/mnt" : "/tmp";

    if (unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
        move_mount(scratch->mount_fd, "", AT_FDCWD, mount_point, MOVE_MOUNT_F_EMPTY_PATH) == 0)
        scratch->mount_point = mount_point;
}

int scratch_open(struct scratch *scratch, struct error *error)
{
    *scratch = (struct scratch){.loop_fd = -1, .mount_fd = -1};

    int status = make_device(scratch, error);

    if (!status)
        status = mount_detached(scratch, error);
    if (!status)
        attach_privately(scratch);
    return status;
}

void scratch_close(struct scratch *scratch)
{
    if (scratch->mount_point)
        umount2(scratch->mount_point, MNT_DETACH);
    if (scratch->mount_fd >= 0)
        close(scratch->mount_fd);
    if (scratch->loop_fd >= 0)
        close(scratch->loop_fd);
}
