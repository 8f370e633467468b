/* The payloads and values of the system layers' events. As in vocabulary.h, add at a list's end. */
#pragma once

#include <stdint.h>

enum run_state {
    RUN_RUNNABLE, /* at a switch: preempted, or it yielded */
    RUN_ASLEEP,
    RUN_UNINTERRUPTIBLE,
    RUN_IDLE, /* a kernel thread without work */
    RUN_STOPPED,
    RUN_DEAD,
    RUN_ON_CPU, /* only in a thread_state event */
};

enum sched_flag {
    SCHED_IN_IO_WAIT = 1 << 0,
    SCHED_BY_INTERRUPT = 1 << 1,
    SCHED_NEW_THREAD = 1 << 2,
};

/* Thread zero is the idle task. Priorities are the kernel's: 120 is nice 0, and less is higher. */
struct sched_event {
    union {
        uint32_t next;   /* switch */
        uint32_t target; /* wake */
    };
    uint16_t from_cpu;
    uint16_t to_cpu; /* wake: where it last ran; a migration follows if that changes */
    int16_t priority;
    int16_t next_priority;
    uint8_t state; /* enum run_state */
    uint8_t flags; /* enum sched_flag */
};

enum {
    NO_NUMBER = -1
};

enum syscall_id {
    SYSCALL_UNKNOWN,
#define SYSCALL(name, ...) SYSCALL_##name,
#include "event/syscalls.def"
    SYSCALL_COUNT
};

struct syscall_event {
    int64_t result;
    uint32_t number;  /* only of an unknown one */
    uint16_t syscall; /* enum syscall_id */
};

/* x86 takes all but the first past the table of handlers. */
enum irq_source {
    IRQ_DEVICE,
    IRQ_LOCAL_TIMER,
    IRQ_RESCHEDULE,
    IRQ_CALL_FUNCTION,
    IRQ_CALL_FUNCTION_SINGLE,
    IRQ_WORK,
};

struct irq_event {
    uint32_t number; /* the line of a device's interrupt, else the vector */
    uint8_t source;  /* enum irq_source */
    uint8_t softirq; /* the kernel's number */
    uint8_t handled;
    char name[24];
};

enum timer_type {
    TIMER_WHEEL,
    TIMER_HIGH_RESOLUTION,
};

enum proc_flag {
    PROC_THREAD = 1 << 0, /* the child is in its parent's process */
};

enum signal_outcome {
    SIGNAL_QUEUED,
    SIGNAL_IGNORED,
    SIGNAL_ALREADY_PENDING,
    SIGNAL_OVERFLOW,
    SIGNAL_INFO_LOST,
};

struct signal_event {
    uint32_t target;
    int32_t code; /* si_code */
    uint8_t signal;
    uint8_t outcome; /* enum signal_outcome */
};

enum ipc_channel {
    CHANNEL_SEVERAL, /* poll, epoll and the like */
    CHANNEL_PIPE,
    CHANNEL_UNIX_SOCKET,
    CHANNEL_SOCKET,
    CHANNEL_FUTEX,
    CHANNEL_MESSAGE_QUEUE,
    CHANNEL_SEMAPHORE,
    CHANNEL_SHARED_MEMORY,
    CHANNEL_COUNT
};

enum ipc_flag {
    IPC_SENDS = 1 << 0, /* it writes, sends or wakes */
    IPC_LOCAL = 1 << 1, /* a network socket whose other end is on this machine */
};

struct ipc_event {
    uint64_t object; /* the same for both ends */
    uint64_t id;     /* a pipe's or socket's inode, or a System V id */
    union {
        uint64_t bytes; /* enter */
        int64_t result; /* exit */
    };
    uint32_t holder; /* of a futex that is a lock: its tid, as the waiter sees it */
    uint8_t call;    /* enum call_type */
    uint8_t channel; /* enum ipc_channel */
    uint8_t flags;   /* enum ipc_flag */
};

enum fault_flag {
    FAULT_PRESENT = 1 << 0,
    FAULT_WRITE = 1 << 1,
    FAULT_USER = 1 << 2, /* else the kernel touched the application's memory */
    FAULT_FETCH = 1 << 3,
};

enum reclaim_type {
    RECLAIM_DIRECT,
    RECLAIM_CGROUP,
    RECLAIM_KSWAPD,
};

struct memory_event {
    uint64_t address; /* of the page, in user space */
    uint64_t pages;   /* reclaimed or swapped */
    uint8_t flags;    /* enum fault_flag */
    uint8_t reclaim;  /* enum reclaim_type */
};

enum mark_flag {
    MARK_FOR_PARENT = 1 << 0, /* made by a helper, such as `iotrail mark`, for its parent */
};

#ifndef __bpf__

extern const struct names run_state_names, sched_flag_names, syscall_names, irq_source_names,
    softirq_names, timer_type_names, proc_flag_names, signal_outcome_names, ipc_channel_names,
    ipc_flag_names, fault_flag_names, reclaim_type_names, mark_flag_names;

#endif
