#include "capture/probes/system_probes.h"

#define NO_SYSCALLS "system calls are not shown, on storage or elsewhere"
#define NO_IRQS "devices' interrupts are not shown"
#define NO_SOFTIRQS "softirqs are not shown"
#define NO_IPC "calls on pipes, sockets and futexes are not shown"
#define NO_TIMERS "timers are not shown"
#define NO_WORK "work items are not shown"
#define NO_VECTORS "some of the processor's own interrupts are not shown"
#define NO_FAULTS "page faults are not shown"
#define NO_RECLAIM "memory reclaim is not shown in full"
#define NO_SWAP_OUT "swapping out is not shown"
#define NO_SWAP_IN "swapping in shows only as block I/O"

#define VECTOR(name)                                                      \
    {name "_exit", EVENT_IRQ_EXIT, NO_VECTORS},                           \
    {                                                                     \
        name "_enter", EVENT_IRQ_ENTER, NO_VECTORS, .needs = name "_exit" \
    }

const struct probe_spec system_specs[] = {
    {"sched_wake", EVENT_WAKE, "time on a run queue after a sleep counts as sleep"},
    {"sched_wake_new", EVENT_WAKE, "a new thread's wait for its first CPU is not counted"},
    {"sched_migrate", EVENT_MIGRATE, "migrations are not shown"},
    {"sched_switch", EVENT_SWITCH, "threads' times are not known"},
    {"dump_threads", EVENT_THREAD_STATE, "a thread's time counts only from its first switch"},

    {"syscall_exit", EVENT_SYSCALL_EXIT, NO_SYSCALLS, .needs = "wait_switch"},
    {"syscall_enter", EVENT_SYSCALL_ENTER, NO_SYSCALLS, .needs = "syscall_exit"},

    {"irq_exit", EVENT_IRQ_EXIT, NO_IRQS},
    {"irq_enter", EVENT_IRQ_ENTER, NO_IRQS, .needs = "irq_exit"},
#ifdef __x86_64__
    VECTOR("local_timer"),
    VECTOR("reschedule"),
    VECTOR("call_function"),
    VECTOR("call_function_single"),
    VECTOR("irq_work"),
#endif
    {"softirq_exit", EVENT_SOFTIRQ_EXIT, NO_SOFTIRQS},
    {"softirq_enter", EVENT_SOFTIRQ_ENTER, NO_SOFTIRQS, .needs = "softirq_exit"},
    {"timer_exit", EVENT_TIMER_EXIT, NO_TIMERS},
    {"timer_enter", EVENT_TIMER_ENTER, NO_TIMERS, .needs = "timer_exit"},
    {"hrtimer_exit", EVENT_TIMER_EXIT, NO_TIMERS},
    {"hrtimer_enter", EVENT_TIMER_ENTER, NO_TIMERS, .needs = "hrtimer_exit"},
    {"work_exit", EVENT_WORK_EXIT, NO_WORK},
    {"work_enter", EVENT_WORK_ENTER, NO_WORK, .needs = "work_exit"},

    {"proc_exit", EVENT_EXIT, "exits are not listed"},
    {"proc_rename", EVENT_RENAME, "changes of name are not listed"},
    {"proc_exec", EVENT_EXEC, "the programs that processes run are not listed"},
    {"proc_fork", EVENT_FORK, "forks are not listed"},

    {"signal_deliver", EVENT_SIGNAL_DELIVER, "signals are not shown"},
    {"signal_send", EVENT_SIGNAL_SEND, "signals are not shown"},
    {"ipc_exit", EVENT_IPC_EXIT, NO_IPC, .unless_layers = LAYER_BIT(LAYER_SYSCALLS)},
    {"ipc_enter", EVENT_IPC_ENTER, NO_IPC, .needs = "ipc_exit",
     .unless_layers = LAYER_BIT(LAYER_SYSCALLS)},

    {"fault_user", EVENT_PAGE_FAULT, NO_FAULTS},
    {"fault_kernel", EVENT_PAGE_FAULT, NO_FAULTS},
    {"reclaim_end", EVENT_RECLAIM_END, NO_RECLAIM},
    {"reclaim_begin", EVENT_RECLAIM_BEGIN, NO_RECLAIM, .needs = "reclaim_end"},
    {"cgroup_reclaim_end", EVENT_RECLAIM_END, NO_RECLAIM},
    {"cgroup_reclaim_begin", EVENT_RECLAIM_BEGIN, NO_RECLAIM, .needs = "cgroup_reclaim_end"},
    {"kswapd_end", EVENT_RECLAIM_END, NO_RECLAIM},
    {"kswapd_begin", EVENT_RECLAIM_BEGIN, NO_RECLAIM, .needs = "kswapd_end"},
    {"swap_out_folio", EVENT_SWAP_OUT, NO_SWAP_OUT, NULL, "mm_vmscan_writepage"},
    {"swap_out_page", EVENT_SWAP_OUT, NO_SWAP_OUT, NULL, "mm_vmscan_write_folio"},
    {"swap_in_folio", EVENT_SWAP_IN, NO_SWAP_IN, NULL, "swap_readpage"},
    {"swap_in_page", EVENT_SWAP_IN, NO_SWAP_IN, NULL, "swap_read_folio"},
    {0},
};
