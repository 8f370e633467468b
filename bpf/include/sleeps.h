/* What can be read of a thread that sleeps, and of the lock that it sleeps on. */
#pragma once

#include "bpf/include/call.h"

enum {
    STACK_SLOTS = 4,

    CPU_GROUP_LEVELS = 8,

    CONTENTION_SPIN = 1 << 0,
    CONTENTION_READ_WRITE = 3 << 1,
    CONTENTION_RT = 1 << 3,
    CONTENTION_PERCPU = 1 << 4,
    CONTENTION_MUTEX = 1 << 5,
    OWNER_IS_READER = 1 << 0,
    OWNER_TAGS = 7,

    FILE_LOCK_DEFERRED = 1,
    MAX_BLOCKERS = 16,
};

static __always_inline u32 sleep_flags(const struct task_struct *task)
{
    u32 state = task->__state;
    u32 flags = BPF_CORE_READ_BITFIELD(task, in_iowait) ? WAIT_IO : 0;

    if ((state & (TASK_STATE_UNINTERRUPTIBLE | TASK_STATE_RT_LOCK)) && !(state & TASK_STATE_NOLOAD))
        flags |= WAIT_UNINTERRUPTIBLE;
    return flags | is_in_memstall(task) * WAIT_MEMSTALL;
}

/* How long cpu.max has held the task's cgroups back. The kernel adds to it as each hold ends. */
static __always_inline u64 cpu_throttled_ns(const struct task_struct *task)
{
    u64 ns = 0;

    if (!bpf_core_field_exists(struct task_group, cfs_bandwidth.throttled_time))
        return 0;

    const struct task_group *group = task->sched_task_group;

    /* `hierarchical_quota` would be a short cut, but 6.1 does not keep it under cgroup v2. */
    for (int level = 0; level < CPU_GROUP_LEVELS && group; level++, group = group->parent)
        ns += group->cfs_bandwidth.throttled_time;
    return ns;
}

static __always_inline void send_stack(struct ring *ring, struct task_struct *task)
{
    struct event *event = event_begin_with_tail(ring, EVENT_WAIT_STACK, task->pid, STACK_SLOTS);

    if (event) {
        long size = bpf_get_task_stack(task, event + 1, STACK_SLOTS * sizeof(*event), 0);

        event->text.text.size = size > 0 ? size : 0;
        event_commit_with_tail(event, EVENT_WAIT_STACK, STACK_SLOTS);
    }
}

static __always_inline bool lock_may_sleep(u32 kind)
{
    return !(kind & (CONTENTION_SPIN | (kernel_is_realtime() ? 0 : CONTENTION_RT)));
}

/* The task that holds the lock alone, or zero. */
static __always_inline u64 lock_owner(u64 lock, u32 kind)
{
    u64 owner = 0;

    if (kernel_is_realtime()) {
        /* A wait for a semaphore's writer is one for its rt_mutex, and is announced as that too. */
        if (kind == CONTENTION_RT)
            owner = (u64)PROBE((struct rt_mutex_base *)lock, owner);
    } else if (kind & CONTENTION_MUTEX) {
        owner = PROBE((struct mutex *)lock, owner.counter);
    } else if ((kind & CONTENTION_READ_WRITE) && !(kind & CONTENTION_PERCPU)) {
        owner = PROBE((struct rw_semaphore *)lock, owner.counter);
        /* A semaphore remembers only its last reader, who may be gone. */
        if (owner & OWNER_IS_READER)
            owner = 0;
    }
    return owner & ~(u64)OWNER_TAGS;
}

/* One function takes both it and the directories' locks, so a stack cannot tell. */
static __always_inline bool is_rename_lock(u64 lock)
{
    u64 super = lock - OFFSET_OF(struct super_block, s_vfs_rename_mutex);

    return (u64)PROBE((struct super_block *)super, s_root, d_sb) == super;
}

static __always_inline u64 blocker_of(u64 lock)
{
    if (bpf_core_type_exists(struct file_lock_core))
        return (u64)PROBE((struct file_lock_core *)lock, flc_blocker);
    return (u64)PROBE((struct file_lock *)lock, fl_blocker);
}

/* Negative for a lock that belongs to an open file or to another machine. */
static __always_inline int locker_of(u64 lock)
{
    if (bpf_core_type_exists(struct file_lock_core))
        return PROBE((struct file_lock_core *)lock, flc_pid);
    return PROBE((struct file_lock *)lock, fl_pid);
}

#if DIRECT_READS
extern struct task_struct *bpf_task_from_pid(int pid) __ksym;
extern void bpf_task_release(struct task_struct *task) __ksym;
#endif

/* Before 6.2 a thread cannot be looked up, and has a name only if it has used the storage. */
static __always_inline void mention_by_id(u32 thread)
{
#if DIRECT_READS
    struct task_struct *task = thread ? bpf_task_from_pid((int)thread) : NULL;

    if (task) {
        mention_task(address_of(task));
        bpf_task_release(task);
    }
#endif
}

/* Waiters form a tree, whose root is the lock that is held. Zero if its holder is not known. */
static __always_inline u32 file_lock_holder(u64 request)
{
    for (int depth = 0; depth < MAX_BLOCKERS; depth++) {
        u64 blocker = blocker_of(request);

        if (!blocker) {
            int locker = depth ? locker_of(request) : 0;

            return locker > 0 ? (u32)locker : 0;
        }
        request = blocker;
    }
    return 0;
}
