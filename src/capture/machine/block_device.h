/* A block device, as sysfs describes it. */
#pragma once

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

typedef VEC(struct block_device) block_device_list;
