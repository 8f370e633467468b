/* What the probes know of each thread: whether it is selected, its name, and its call. */
#pragma once

#include "bpf/include/title.h"

enum call_phase {
    PHASE_NONE,
    PHASE_DEFERRED, /* in a call that is recorded only if it turns out to touch storage */
    PHASE_AIO_REAP,
    PHASE_SYSCALL, /* from here on, its waits are recorded */
    PHASE_AIO_SUBMIT,
    PHASE_FAULT, /* or a reclaim; from here on, no tracepoint tells of its end */
    PHASE_HELD,  /* it has returned, but cpu.max keeps its thread from user space */
};

/* Which of the options a thread meets, itself or by descent. */
enum lineage {
    LINEAGE_PID = 1 << 0,
    LINEAGE_COMMAND = 1 << 1,
    LINEAGE_COMM = 1 << 2,
};

enum verdict {
    VERDICT_CHOSEN = 1 << 0,
    VERDICT_SELECTED = 1 << 1,
    VERDICT_NAMED = 1 << 2,
    VERDICT_BITS = 3,
};

/* For stacks.bpf.c alone. */
struct stack_notes {
    u64 entered_ns; /* its latest call */
    u64 io_due_ns;
    u64 announced;
    u64 fault;
    bool sampled_asleep;
};

struct thread_state {
    u64 comm[2]; /* a change in these two calls for a new verdict and a new name */
    u64 cgroups;
    uint8_t lineage;
    bool chosen;   /* by the options */
    bool selected; /* its calls are recorded */
    bool in_ipc;
    bool named;            /* it has had to do with the traced storage */
    struct open_call call; /* while it is off the CPU */
    struct call_start start;
    u32 times_learned; /* since it was named */
    u32 title_stamp;

    u64 off_ns; /* zero unless its present wait is being timed */
    u64 wake_ns;
    u64 throttled_ns;    /* cpu_throttled_ns() as it became runnable */
    u64 unexplained_ns;  /* asleep in this call since its last stack */
    u64 lock;            /* the one that it contends for */
    u64 memory_work_ns;  /* when its reclaim or compaction began, or zero */
    int64_t held_result; /* of a call that is held, as is the file that it opened */
    u64 held_file;
    struct wait_event wait;
    struct stack_notes stacks;
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct thread_state);
} threads SEC(".maps");

enum {
    MAX_PID_LEVELS = 33,
    MAX_ANCESTORS = 32,
    MAX_NAMED_ANCESTORS = 8,
    MAX_CGROUP_LEVELS = 32,
    FIRST_ORDINARY_PID = 3, /* after init and kthreadd */
};

static __always_inline struct thread_state *find_state(struct task_struct *task)
{
    return POINTER_IN(task, bpf_storage) ? bpf_task_storage_get(&threads, task, NULL, 0) : NULL;
}

static __always_inline bool *followed_flag(u32 thread)
{
    return &shared.followed[thread & (FOLLOWED_SLOTS - 1)];
}

/* For a thread that is selected or named. After an exec it has the id of its process. */
static __always_inline void follow_thread(const struct task_struct *task)
{
    *followed_flag((u32)task->pid) = *followed_flag((u32)task->tgid) = true;
}

/* NULL too for most of the threads that are neither selected nor named, at a tenth of the cost. */
static __always_inline struct thread_state *find_followed_state(struct task_struct *task)
{
    return *followed_flag((u32)task->pid) ? bpf_task_storage_get(&threads, task, NULL, 0) : NULL;
}

/* This may allocate, so it must not run under the scheduler's locks. */
static __always_inline struct thread_state *make_state(struct task_struct *task)
{
    struct thread_state *state =
        bpf_task_storage_get(&threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

    if (!state)
        __sync_fetch_and_add(&shared.threads_untracked, 1);
    return state;
}

static __always_inline u32 thread_id(u64 task)
{
    return (u32)PROBE((struct task_struct *)task, pid);
}

/* The thread's id as the recorder's pid namespace sees it, or zero. */
__noinline u32 visible_id(u64 task)
{
    if (config.pid_namespace == INITIAL_PID_NAMESPACE)
        return thread_id(task);

    const struct pid *pid = PROBE((struct task_struct *)task, thread_pid);
    u64 number = (u64)pid + OFFSET_OF(struct pid, numbers);
    u32 levels = PROBE(pid, level);

    for (u32 level = 0; level < MAX_PID_LEVELS && level <= levels; level++) {
        if (PROBE((struct upid *)number, ns, ns.inum) == config.pid_namespace)
            return (u32)PROBE((struct upid *)number, nr);
        number += bpf_core_type_size(struct upid);
    }
    return 0;
}

static __always_inline u64 leader_of(u64 task)
{
    return (u64)PROBE((struct task_struct *)task, group_leader);
}

static __always_inline u64 parent_of(u64 task)
{
    return leader_of((u64)PROBE((struct task_struct *)task, real_parent));
}

__noinline u32 own_lineage(u64 task)
{
    u32 id = visible_id(task);
    u64 comm[2] = {0};

    BPF_CORE_READ_STR_INTO(&comm, (struct task_struct *)task, comm);
    if (id == config.recorder_pid)
        return 0;

    u32 lineage = id && id == config.command_pid ? LINEAGE_COMMAND : 0;

    for (u32 i = 0; i < MAX_CHOSEN && i < config.pid_count; i++)
        if (config.pids[i] == id) {
            lineage |= LINEAGE_PID;
            break;
        }
    for (u32 i = 0; i < MAX_CHOSEN && i < config.comm_count; i++)
        if (config.comms[i][0] == comm[0] && config.comms[i][1] == comm[1])
            return lineage | LINEAGE_COMM;
    return lineage;
}

__noinline u32 lineage_of(u64 task)
{
    u32 lineage = own_lineage(task);

    task = leader_of(task);
    for (int level = 0; level < MAX_ANCESTORS && thread_id(task); level++) {
        lineage |= own_lineage(task);
        task = parent_of(task);
    }
    return lineage;
}

__noinline int cgroup_is_chosen(u64 css)
{
    u64 id = PROBE((struct cgroup_subsys_state *)css, cgroup, kn, id);

    for (u32 i = 0; i < MAX_CHOSEN && i < config.cgroup_count; i++)
        if (config.cgroups[i] == id)
            return 1;
    return 0;
}

__noinline int is_selected(u64 task, u32 lineage)
{
    if (visible_id(leader_of(task)) == config.recorder_pid)
        return 0;
    if ((config.pid_count && !(lineage & LINEAGE_PID)) ||
        (config.command_pid && !(lineage & LINEAGE_COMMAND)) ||
        (config.comm_count && !(lineage & LINEAGE_COMM)))
        return 0;
    if (!config.cgroup_count)
        return 1;

    /* A cgroup starts with its own css. */
    u64 css = (u64)PROBE((struct task_struct *)task, cgroups, dfl_cgrp);

    for (int level = 0; level < MAX_CGROUP_LEVELS && css; level++) {
        if (cgroup_is_chosen(css))
            return 1;
        css = (u64)PROBE((struct cgroup_subsys_state *)css, parent);
    }
    return 0;
}

/* All but the cgroup, which would have to be named. */
__noinline int describe_task(u64 address, struct task_event *out)
{
    const struct task_struct *task = (struct task_struct *)address;

    if (!out)
        return 0;
    __builtin_memset(out, 0, sizeof(*out));
    out->process = (u32)PROBE(task, tgid);
    out->parent = thread_id(parent_of(address));
    out->pid = visible_id(leader_of(address));
    out->tid = visible_id(address);
    out->birth = (u32)PROBE(task, start_time);
    if (PROBE(task, flags) & PF_KTHREAD)
        out->flags |= TASK_KERNEL;
    if (out->pid == config.recorder_pid)
        out->flags |= TASK_RECORDER;
    BPF_CORE_READ_STR_INTO(&out->comm, task, comm);
    return 0;
}

__noinline int send_description(u32 thread, const struct task_event *description)
{
    struct ring *ring = this_ring();

    if (!ring || !description)
        return 0;

    struct event *event = event_begin(ring, EVENT_TASK, thread);

    if (!event)
        return 0;
    event->task = *description;
    event_commit(event, EVENT_TASK);
    return 1;
}

__noinline int send_task(u64 task, u32 flags, u32 cgroup)
{
    struct ring *ring = this_ring();
    struct event *event = ring ? event_begin(ring, EVENT_TASK, thread_id(task)) : NULL;

    if (!event)
        return 0;
    describe_task(task, &event->task);
    event->task.flags |= flags;
    event->task.cgroup = cgroup;
    event_commit(event, EVENT_TASK);
    return 1;
}

/* Returns whether both names are in a ring. */
static __always_inline int send_task_and_cgroup(u64 task, u32 flags)
{
    u64 cgroup = name_cgroup((u64)PROBE((struct task_struct *)task, cgroups, dfl_cgrp));

    return send_task(task, flags, (u32)cgroup) && !(cgroup & CGROUP_UNNAMED);
}

/* Names a thread in passing, such as a lock's holder. It needs no state, and keeps none. */
static __always_inline int mention_task(u64 task)
{
    return send_task(task, 0, 0);
}

/* A thread's first ancestor is the leader of its process. */
__noinline u64 ancestor_of(u64 task, u32 generations)
{
    task = leader_of(task) == task ? parent_of(task) : leader_of(task);
    for (u32 level = 0; level < MAX_NAMED_ANCESTORS && level < generations; level++)
        task = parent_of(task);
    return task;
}

/* Ancestors come first, so that a reader can select a process's children. */
__noinline int send_task_name(u64 task, u32 flags)
{
    for (int level = MAX_NAMED_ANCESTORS - 1; level >= 0; level--) {
        u64 ancestor = ancestor_of(task, level);

        if (thread_id(ancestor) >= FIRST_ORDINARY_PID)
            mention_task(ancestor);
    }
    return send_task_and_cgroup(task, flags);
}

static __always_inline u64 comm_word(const struct task_struct *task, int index)
{
    return ((const u64 *)task->comm)[index];
}

static __always_inline void refresh_state(struct task_struct *task, struct thread_state *state)
{
    u64 cgroups = address_of(POINTER_IN(task, cgroups));

    if (state->comm[0] == comm_word(task, 0) && state->comm[1] == comm_word(task, 1) &&
        state->cgroups == cgroups)
        return;

    u64 address = address_of(task);

    if (config.tasks_chosen)
        state->lineage |= lineage_of(address);
    state->selected = state->chosen = is_selected(address, state->lineage);
    /* Any process may be the one that a chosen one waits for. */
    if (layer_is_on(LAYER_IPC) && !state->chosen)
        state->selected = visible_id(leader_of(address)) != config.recorder_pid;
    if (state->selected)
        follow_thread(task);
    state->named = false;
    state->times_learned = state->title_stamp = 0;
    state->comm[0] = comm_word(task, 0);
    state->comm[1] = comm_word(task, 1);
    state->cgroups = cgroups;
}

static __always_inline void name_thread(struct task_struct *task, struct thread_state *state)
{
    if (state->named)
        return;
    follow_thread(task);
    state->named = send_task_name(address_of(task), state->chosen ? TASK_SELECTED : 0);
}

/* Brings this CPU's notes up to date with the running thread, and returns its verdict. */
__noinline u32 learn_current(u32 with_name)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread_state *state = make_state(task);
    struct ring *ring = this_ring();

    if (!ring || !state)
        return 0;
    refresh_state(task, state);
    if (with_name)
        name_thread(task, state);
    /* No event tells of a new title, so it is looked at again, half as often each time. */
    if (state->named) {
        u32 times = state->times_learned++;

        if (!(times & (times - 1)))
            state->title_stamp = send_title(state->title_stamp);
    }

    u32 verdict = state->chosen * VERDICT_CHOSEN | state->selected * VERDICT_SELECTED |
                  state->named * VERDICT_NAMED;

    ring->notes.comm[0] = state->comm[0];
    ring->notes.comm[1] = state->comm[1];
    ring->notes.cgroups = state->cgroups;
    ONCE(ring->notes.verdict) = (u64)(u32)task->pid << VERDICT_BITS | verdict;
    return verdict;
}

/* Whether the thread has kept the name and the cgroup that the notes were taken with. */
static __always_inline bool is_unchanged(const struct ring *ring, const struct task_struct *task)
{
    return ring->notes.comm[0] == comm_word(task, 0) && ring->notes.comm[1] == comm_word(task, 1) &&
           ring->notes.cgroups == (u64)task->cgroups;
}

/* False too if the notes are about another thread. It does not look for a rename. */
static __always_inline bool is_noted_as_named(const struct ring *ring, u32 thread)
{
    return ONCE(ring->notes.verdict) / VERDICT_NAMED == (u64)thread * 2 + 1;
}

static __always_inline bool is_named(const struct ring *ring, const struct task_struct *task)
{
    return is_noted_as_named(ring, (u32)task->pid);
}

static __always_inline u32 current_verdict(struct ring *ring, const struct task_struct *task)
{
    u64 noted = ONCE(ring->notes.verdict);

    if (noted >> VERDICT_BITS == (u32)task->pid && is_unchanged(ring, task))
        return (u32)noted;
    return learn_current(false);
}

static __always_inline bool current_is_selected(struct ring *ring, const struct task_struct *task)
{
    return current_verdict(ring, task) & VERDICT_SELECTED;
}

/* Returns the running thread, having named it. */
static __always_inline u32 name_current(struct ring *ring, const struct task_struct *task)
{
    if (!is_named(ring, task) || !is_unchanged(ring, task))
        learn_current(true);
    return (u32)task->pid;
}

/* For events that an interrupt may cause too: zero then. It does not look for a rename. */
static __always_inline u32 acting_thread(struct ring *ring, const void *context)
{
    struct task_struct *task = bpf_get_current_task_btf();

    if (is_named(ring, task))
        return (u32)task->pid;
    if (in_interrupt(context, task))
        return 0;
    learn_current(true);
    return (u32)task->pid;
}
