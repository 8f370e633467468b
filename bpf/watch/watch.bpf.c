/* The probes of `watch`. They time every sleep and every bio, and send only the slow ones. */
#include "bpf/include/symbol.h"
#include "bpf/watch/bios.bpf.c"
#include "bpf/watch/hints.bpf.c"
#include "bpf/watch/owners.bpf.c"
#include "bpf/watch/sleeps.bpf.c"

/* A hung disk ends nothing and wakes nobody. The kernel's last call has no task. */
SEC("iter/task")
int snapshot_sleepers(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;

    if (task)
        return send_unfinished_sleep(task);
    send_pending_bios();
    send_idle_tallies();
    forget_thawed();

    struct event *event = fact_begin(FACT_ROUND, 0, sizeof(u64));

    if (event)
        fact_commit(event, sizeof(u64));
    return 0;
}
