/* The things that a call can wait for, and who can be behind them. */
#pragma once

#include "model/model.h"

enum stage {
    STAGE_CPU,
    STAGE_RUNQUEUE,
    STAGE_LOCK,
    STAGE_JOURNAL,
    STAGE_MEMORY,
    STAGE_PEER,
    STAGE_THROTTLE,
    STAGE_STACKING,
    STAGE_QUEUE,
    STAGE_DEVICE,
    STAGE_FLUSH,
    STAGE_SLEEP,
    STAGE_UNKNOWN,
    STAGE_COUNT
};

enum stage_group {
    GROUP_ABOVE_BLOCK,
    GROUP_BLOCK_QUEUE,
    GROUP_DEVICE,
    GROUP_UNKNOWN,
    GROUP_COUNT
};

extern const struct names stage_names, stage_group_names;

enum stage_group stage_group(enum stage stage);

/* At most one is set. */
struct culprit {
    const struct process *process;
    const struct device *device;
    const struct cgroup *cgroup;
};

/* "process", "device" or "cgroup"; NULL without a culprit. */
const char *culprit_kind(const struct culprit *culprit);
const char *culprit_name(const struct culprit *culprit);
