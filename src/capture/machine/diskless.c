#include "capture/machine/diskless.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "capture/machine/sysfs.h"
#include "event/driver.h"

#define SCSI "/sys/class/scsi_device/%s"
#define NVME "/sys/class/nvme/%s"

/* Takes the disks among the folder's entries as its lower devices, and closes the folder. */
static void add_device(block_device_list *devices, struct block_device *device, DIR *folder)
{
    device->disk = device->number;
    for (const char *name; (name = sysfs_next(folder));)
        vec_for_each (disk, devices)
            if (strcmp(disk->name, name) == 0)
                vec_push(&device->lowers, disk->number);
    vec_push(devices, *device);
}

static void add_scsi_device(block_device_list *devices, const char *address)
{
    struct block_device device = {.flags = DEVICE_SCSI};
    DIR *generic = sysfs_list(SCSI "/device/scsi_generic", address);
    uint64_t parts[4] = {0};
    char *next = (char *)address;

    for (size_t i = 0; i < ARRAY_SIZE(parts); i++, next += *next == ':')
        parts[i] = strtoull(next, &next, 10);
    device.number =
        scsi_device_number((uint32_t)parts[0], (uint32_t)parts[1], (uint32_t)parts[2], parts[3]);
    snprintf(device.name, sizeof(device.name), "%s", address);
    for (const char *name; (name = sysfs_next(generic));) {
        snprintf(device.name, sizeof(device.name), "%s", name);
        snprintf(device.alias, sizeof(device.alias), "%s", address);
    }
    add_device(devices, &device, sysfs_list(SCSI "/device/block", address));
}

static void add_nvme_controller(block_device_list *devices, const char *name)
{
    struct block_device device = {.flags = DEVICE_NVME};

    device.number = nvme_controller_number((uint32_t)strtoul(name + strlen("nvme"), NULL, 10));
    snprintf(device.name, sizeof(device.name), "%s", name);
    add_device(devices, &device, sysfs_list(NVME, name));
}

void diskless_scan(block_device_list *devices)
{
    DIR *folder = sysfs_list(SCSI, "");

    for (const char *name; (name = sysfs_next(folder));)
        add_scsi_device(devices, name);
    folder = sysfs_list(NVME, "");
    for (const char *name; (name = sysfs_next(folder));)
        add_nvme_controller(devices, name);
}

struct diskless_name diskless_name_at(const char *path)
{
    static const char *const relatives[] = {".", "device"};
    struct diskless_name found = {""};
    struct stat status;

    if (stat(path, &status) < 0 || !S_ISCHR(status.st_mode))
        return found;
    for (size_t i = 0; i < ARRAY_SIZE(relatives) && !found.text[0]; i++) {
        char link[64];
        char target[PATH_MAX];

        snprintf(link, sizeof(link), "/sys/dev/char/%u:%u/%s", major(status.st_rdev),
                 minor(status.st_rdev), relatives[i]);

        const char *name = realpath(link, target) ? strrchr(target, '/') + 1 : NULL;

        if (name && (sysfs_exists(SCSI, name) || sysfs_exists(NVME, name)))
            snprintf(found.text, sizeof(found.text), "%s", name);
    }
    return found;
}
