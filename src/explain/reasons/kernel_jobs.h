/* What the kernel does to a device for itself. A job is known by the name of its thread. */
#pragma once

#include "model/model.h"

/* Documentation/admin-guide/md.rst, "sync_speed_min" and "sync_speed_max" */
#define MD_SYNC_ADVICE                                                                            \
    "Lower md/sync_speed_min and md/sync_speed_max of the array that {culprit} works on. A slow " \
    "reshape, though, can hold the odd request for seconds."

/*
 * "md0_resync", which also checks and rebuilds, "md0_reshape", or the array's own thread while one
 * of them runs. These accept NULL.
 */
bool is_md_sync(const struct model *model, const struct process *process);
bool is_lazy_init(const struct process *process);
bool is_commit_thread(const struct process *process); /* of btrfs or f2fs */
bool is_kworker(const struct process *process);

bool md_is_syncing(const struct model *model, const struct device *array);

/* Of a bio on an array's member: whether it writes the superblock or the bitmap. */
bool bio_is_md_metadata(const struct bio *bio);

/* An array's own thread does a resync's writes. Any other process stands for itself. */
const struct process *job_behind(const struct model *model, const struct process *process);
