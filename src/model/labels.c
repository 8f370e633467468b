#include "model/labels.h"

#include <string.h>

const char *task_role(const struct process *process, const struct thread *thread)
{
    if (thread && thread->comm[0] && strcmp(thread->comm, process->comm) != 0)
        return thread->comm;
    return process->title[0] ? process->title : NULL;
}
