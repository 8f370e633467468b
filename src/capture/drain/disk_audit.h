/*
 * Sets the disks' own counts of requests against the completions that their probe ran for. Some
 * kernels now and then run no program for a tracepoint, and do not count that.
 */
#pragma once

#include "base/map.h"

/* A zeroed one is empty. */
struct disk_audit {
    struct map first_counts; /* by disk */
    uint64_t completed;      /* by the disks' counts, since the first of each */
};

/* A disk's count of all its requests: once after the probes are on, and once before they go off. */
void disk_audit_count(struct disk_audit *audit, uint32_t disk, uint64_t requests);

/* A lower bound, as the probe also saw what completed just before and after those counts. */
uint64_t disk_audit_unseen(const struct disk_audit *audit, uint64_t seen);

void disk_audit_free(struct disk_audit *audit);
