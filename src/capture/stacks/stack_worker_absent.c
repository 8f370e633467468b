/* Stands in for this folder in a build without the `stacks` feature. */
#include <errno.h>

#include "capture/stacks/stack_worker.h"

int stack_worker_start(int samples UNUSED, struct stack_worker **worker UNUSED, struct error *error)
{
    return error_set(error, -ENOTSUP,
                     "this iotrail was built without libdw; leave out --stacks, or build it with "
                     "-Dstacks=enabled");
}

void stack_worker_stop(struct stack_worker *worker UNUSED)
{
}

void stack_worker_fill(struct stack_worker *worker UNUSED, struct event *event UNUSED,
                       const struct ring_reader *rings UNUSED, struct notes *notes UNUSED)
{
}
