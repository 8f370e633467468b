/*
 * Viewers tell threads apart by number alone, and take zero for the idle task. One that has no id
 * in the recorder's pid namespace gets one above the kernel's largest.
 */
#pragma once

#include "model/entities.h"

enum {
    FIRST_INVENTED_ID = 1 << 22
};

static inline uint32_t exported_tid(const struct thread *thread)
{
    if (!thread)
        return 0;
    return thread->tid ? thread->tid : FIRST_INVENTED_ID + thread->index;
}

static inline uint32_t exported_pid(const struct thread *thread)
{
    if (!thread)
        return 0;
    return thread->process->pid ? thread->process->pid : FIRST_INVENTED_ID + thread->process->index;
}
