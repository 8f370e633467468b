#include "model/entities.h"

#include <fnmatch.h>

bool process_is_kthread(const struct process *process, const char *pattern)
{
    return process && (process->flags & TASK_KERNEL) && fnmatch(pattern, process->comm, 0) == 0;
}

bool thread_is_jbd2(const struct thread *thread)
{
    return thread && strncmp(thread->comm, "jbd2/", strlen("jbd2/")) == 0;
}

bool thread_is_user(const struct thread *thread)
{
    return thread && thread->named && !(thread->process->flags & TASK_KERNEL);
}

/* No real stack is nearly as deep or as wide. The bound ends a cycle in a damaged trace. */
enum {
    MAX_COVERED = 1024
};

const struct device *device_at_sector(const struct device *disk, uint64_t sector)
{
    vec_for_each (partition, &disk->partitions)
        if (sector - (*partition)->start < (*partition)->sectors)
            return *partition;
    return disk;
}

const struct device *device_member_on(const struct device *upper, const struct device *disk)
{
    const struct device *found = NULL;

    vec_for_each (lower, &upper->lowers)
        if ((*lower)->disk == disk)
            found = found ? disk : *lower;
    return found ? found : disk;
}

bool device_covers(const struct device *upper, const struct device *lower)
{
    const struct device *found[MAX_COVERED];
    size_t count = 1;

    found[0] = upper;
    for (size_t next = 0; next < count; next++) {
        const struct device *device = found[next];

        if (device == lower || device == lower->disk)
            return true;
        vec_for_each (beneath, &device->disk->lowers)
            if (count < MAX_COVERED)
                found[count++] = *beneath;
    }
    return false;
}
