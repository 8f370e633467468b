/*
 * SCSI devices and NVMe controllers, which take commands whether or not they have a disk. Each is
 * a device of no size that is built on its disks, so choosing either one finds the other.
 */
#pragma once

#include "capture/machine/block_device.h"

/* Appends them to the list of block devices. */
void diskless_scan(block_device_list *devices);

struct diskless_name {
    char text[64]; /* empty for none */
};

/* What a character device such as /dev/sg0, /dev/st0 or /dev/nvme0 is called in a topology. */
struct diskless_name diskless_name_at(const char *path);
