/* This machine's block devices and mounts, as they are now. */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "event/vocabulary.h"

typedef VEC(uint32_t) device_numbers;

struct block_device {
    uint32_t number;
    uint32_t disk; /* its own number, unless it is a partition */
    char name[40];
    char alias[128];
    uint64_t start;
    uint64_t sectors;
    uint16_t flags; /* enum device_flag */
    device_numbers lowers;
    uint32_t backing_filesystem; /* a loop device's */
    uint64_t backing_inode;
    uint64_t backing_offset;
    uint32_t uses; /* enum device_use; scope.c sets it */
};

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
    VEC(struct block_device) devices; /* by number */
    VEC(struct mount) mounts;
};

int topology_scan(struct topology *topology, struct error *error);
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

/* Reads the mounts into a topology that has its devices. False without memory. */
bool mounts_scan(struct topology *topology);
