/*
 * SCSI devices and NVMe controllers, which take commands whether or not they have a disk. Each is
 * a device of no size that is built on its disks, so choosing either one finds the other.
 */
#pragma once

#include "capture/machine/topology.h"

/* Appends them to a topology that has its block devices. False without memory. */
bool diskless_scan(struct topology *topology);

struct diskless_name {
    char text[64]; /* empty for none */
};

/* What a character device such as /dev/sg0, /dev/st0 or /dev/nvme0 is called in a topology. */
struct diskless_name diskless_name_at(const char *path);
