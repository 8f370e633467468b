/* The coarse kinds of thing that a call can wait for. Each reason belongs to one. */
#pragma once

#include "event/vocabulary.h"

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
