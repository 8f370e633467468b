/* How a call ended. */
#pragma once

#include "model/activity.h"

/* The largest that the kernel returns. */
enum {
    MAX_ERRNO = 4095
};

static inline bool call_has_ended(const struct call *call)
{
    return call->completion == COMPLETION_DONE || call->completion == COMPLETION_BEGAN_BEFORE;
}

static inline bool call_has_result(const struct call *call)
{
    return call_has_ended(call) && !(call->flags & CALL_NO_RESULT);
}

static inline bool call_has_failed(const struct call *call)
{
    return call_has_result(call) && call->result < 0;
}

/* From its entry until its first bio was queued, or NO_TIME. */
static inline uint64_t call_to_block_ns(const struct call *call)
{
    return call->bios.count ? call->bios.items[0]->queue_ns - call->start_ns : NO_TIME;
}

/* By a read or a write. Where the kernel hides the result, what was asked for stands in. */
static inline uint64_t call_bytes_moved(const struct call *call)
{
    enum call_direction direction = call_direction(call->type);

    if ((direction != CALL_READS && direction != CALL_WRITES) || call->api == API_FAULT ||
        !call_has_ended(call))
        return 0;
    if (call_has_result(call))
        return (uint64_t)MAX(call->result, 0);
    return call->flags & CALL_HAS_BYTES ? call->bytes : 0;
}
