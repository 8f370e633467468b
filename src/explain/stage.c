#include "explain/stage.h"

static const char *const stage_items[STAGE_COUNT] = {
    "cpu",      "runqueue", "lock",   "journal", "memory", "peer",    "throttle",
    "stacking", "queue",    "device", "flush",   "sleep",  "unknown",
};
static const char *const group_items[GROUP_COUNT] = {"above the block layer", "in the block queue",
                                                     "on the device", "not explained"};

const struct names stage_names = {stage_items, STAGE_COUNT};
const struct names stage_group_names = {group_items, GROUP_COUNT};

enum stage_group stage_group(enum stage stage)
{
    switch (stage) {
    case STAGE_THROTTLE:
    case STAGE_STACKING:
    case STAGE_QUEUE:
        return GROUP_BLOCK_QUEUE;
    case STAGE_DEVICE:
    case STAGE_FLUSH:
        return GROUP_DEVICE;
    case STAGE_UNKNOWN:
        return GROUP_UNKNOWN;
    default:
        return GROUP_ABOVE_BLOCK;
    }
}
