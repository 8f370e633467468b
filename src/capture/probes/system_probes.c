#include "capture/probes/system_probes.h"

#define NO_TIMERS "timers are not shown"
#define NO_WORK "work items are not shown"
#define NO_VECTORS "some of the processor's own interrupts are not shown"
#define NO_FAULTS "page faults are not shown"
#define NO_RECLAIM "memory reclaim is not shown in full"
#define NO_SWAP_OUT "swapping out is not shown"
#define NO_SWAP_IN "swapping in shows only as block I/O"

#define VECTOR(name)                               \
    {name "_exit", EVENT_IRQ_EXIT, NO_VECTORS},    \
    {                                              \
        name "_enter", EVENT_IRQ_ENTER, NO_VECTORS \
    }

const struct probe_spec system_specs[] = {
    {"sched_wake", EVENT_WAKE},
    {"sched_wake_new", EVENT_WAKE, "a new thread's wait for its first CPU is not counted"},
    {"sched_migrate", EVENT_MIGRATE, "migrations are not shown"},
    {"sched_switch", EVENT_SWITCH},
    {"dump_threads", EVENT_THREAD_STATE, "a thread's time counts only from its first switch"},

    {"syscall_exit", EVENT_SYSCALL_EXIT},
    {"syscall_enter", EVENT_SYSCALL_ENTER},

    {"irq_exit", EVENT_IRQ_EXIT},
    {"irq_enter", EVENT_IRQ_ENTER},
#ifdef __x86_64__
    VECTOR("local_timer"),
    VECTOR("reschedule"),
    VECTOR("call_function"),
    VECTOR("call_function_single"),
    VECTOR("irq_work"),
#endif
    {"softirq_exit", EVENT_SOFTIRQ_EXIT},
    {"softirq_enter", EVENT_SOFTIRQ_ENTER},
    {"timer_exit", EVENT_TIMER_EXIT, NO_TIMERS},
    {"timer_enter", EVENT_TIMER_ENTER, NO_TIMERS},
    {"hrtimer_exit", EVENT_TIMER_EXIT, NO_TIMERS},
    {"hrtimer_enter", EVENT_TIMER_ENTER, NO_TIMERS},
    {"work_exit", EVENT_WORK_EXIT, NO_WORK},
    {"work_enter", EVENT_WORK_ENTER, NO_WORK},

    {"proc_exit", EVENT_EXIT},
    {"proc_rename", EVENT_RENAME, "changes of name are not listed"},
    {"proc_exec", EVENT_EXEC},
    {"proc_fork", EVENT_FORK},

    {"signal_deliver", EVENT_SIGNAL_DELIVER, "signals are not shown"},
    {"signal_send", EVENT_SIGNAL_SEND, "signals are not shown"},
    {"ipc_exit", EVENT_IPC_EXIT, .unless_layers = LAYER_BIT(LAYER_SYSCALLS)},
    {"ipc_enter", EVENT_IPC_ENTER, .unless_layers = LAYER_BIT(LAYER_SYSCALLS)},

    {"fault_user", EVENT_PAGE_FAULT, NO_FAULTS},
    {"fault_kernel", EVENT_PAGE_FAULT, NO_FAULTS},
    {"reclaim_end", EVENT_RECLAIM_END, NO_RECLAIM},
    {"reclaim_begin", EVENT_RECLAIM_BEGIN, NO_RECLAIM},
    {"cgroup_reclaim_end", EVENT_RECLAIM_END, NO_RECLAIM},
    {"cgroup_reclaim_begin", EVENT_RECLAIM_BEGIN, NO_RECLAIM},
    {"kswapd_end", EVENT_RECLAIM_END, NO_RECLAIM},
    {"kswapd_begin", EVENT_RECLAIM_BEGIN, NO_RECLAIM},
    {"swap_out_folio", EVENT_SWAP_OUT, NO_SWAP_OUT, NULL, "mm_vmscan_writepage"},
    {"swap_out_page", EVENT_SWAP_OUT, NO_SWAP_OUT, NULL, "mm_vmscan_write_folio"},
    {"swap_in_folio", EVENT_SWAP_IN, NO_SWAP_IN, NULL, "swap_readpage"},
    {"swap_in_page", EVENT_SWAP_IN, NO_SWAP_IN, NULL, "swap_read_folio"},
    {0},
};
