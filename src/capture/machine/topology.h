/* This machine's block devices and mounts, as they are now. */
#pragma once

#include "base/error.h"
#include "capture/machine/block_device.h"

struct mount {
    uint32_t filesystem;
    char type[32];
    char *path;
    char *root;
    char *options; /* of the mount, then of its filesystem */
    device_numbers devices;
    uint32_t uses;
};

struct topology {
    block_device_list devices; /* by number */
    VEC(struct mount) mounts;
};

void topology_scan(struct topology *topology);
void topology_free(struct topology *topology);

/* It changes when a device or a module comes or goes. */
uint64_t topology_generation(void);

/* These return NULL for what is not there. */
struct block_device *topology_device(const struct topology *topology, uint32_t number);
struct block_device *topology_device_named(const struct topology *topology, const char *name);

/* The mount that an absolute path without links lies in. */
struct mount *topology_mount_at(const struct topology *topology, const char *path);

/* The number of the block device that `path` is, or zero. */
uint32_t block_device_at(const char *path);

/* Reads the mounts into a topology that has its devices. */
void mounts_scan(struct topology *topology);
