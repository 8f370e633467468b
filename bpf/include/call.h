/* Beginning and ending calls, for whichever probe learns of one. */
#pragma once

#include "bpf/include/wait.h"

enum {
    MAX_IOVECS = 1024,
    GIVEN_PATH_SLOTS = 8,
    ARG_SLOTS = 8, /* a power of two; NO_ARG and its neighbour read as zero */
    OVERLAY_MAGIC = 0x794c7630,
};

/* Filesystems that keep data somewhere, although they have no block device of their own. */
static __always_inline bool is_storage_magic(u32 magic)
{
    switch (magic) {
    case BTRFS_MAGIC:
    case 0xca451a4e: /* bcachefs */
    case 0x2fc12fc1: /* ZFS */
    case 0x6969:     /* NFS */
    case 0xff534d42: /* CIFS */
    case 0xfe534d42: /* SMB2 */
    case 0x00c36400: /* Ceph */
    case 0x65735546: /* FUSE */
    case 0x01021997: /* 9p */
    case OVERLAY_MAGIC:
        return true;
    default:
        return false;
    }
}

static __always_inline bool file_is_used(const struct inode *inode,
                                         const struct file_identity *file, enum device_use use)
{
    if (file->type != MODE_REGULAR && file->type != MODE_BLOCK && file->type != MODE_DIRECTORY)
        return false;
    if (config.devices_chosen)
        return device_is_used(file->filesystem, use);
    return DEVICE_MAJOR(file->filesystem) || is_storage_magic(inode_magic(inode));
}

static __always_inline const struct file *file_of_fd(const struct task_struct *task, u32 fd)
{
    const struct fdtable *table = POINTER_IN(task, files)->fdt;

    /* Reading through NULL gives a NULL that has a type, and so can be read through in turn. */
    return read_file_pointer(fd < table->max_fds ? address_of(table->fd) + fd * sizeof(u64) : 0);
}

/* Returns the inode that holds the file's data if calls on it are recorded, or NULL. */
static __always_inline const struct inode *storage_inode(const struct file *file,
                                                         struct file_identity *identity)
{
    if (!file)
        return NULL;

    const struct inode *inode = FOLLOW(file, f_inode);

    identify_file(inode, identity);
    if (!DEVICE_MAJOR(identity->filesystem) && identity->type == MODE_REGULAR &&
        shared.offsets[OFFSET_OVERLAY_UPPER] >= 0 && inode_magic(inode) == OVERLAY_MAGIC) {
        u64 upper = read_word(address_of(inode) + shared.offsets[OFFSET_OVERLAY_UPPER]);

        if (upper) {
            inode = READ((struct dentry *)upper, d_inode);
            identify_file(inode, identity);
        }
    }
    return file_is_used(inode, identity, USE_CALLS) ? inode : NULL;
}

/* Fills in what the open file says of a call, whose offset is -1 if it is the file's own. */
static __always_inline void describe_access(const struct file *file, const struct inode *inode,
                                            u32 per_call_flags, struct call_event *call)
{
    u32 open_flags = FOLLOW(file, f_flags) | (per_call_flags & PER_CALL_SYNC ? OPEN_DSYNC : 0) |
                     (per_call_flags & PER_CALL_APPEND ? OPEN_APPEND : 0);
    bool writes = call->call >= CALL_WRITE && call->call <= CALL_PWRITEV;

    call->flags |= (open_flags & OPEN_DIRECT) / OPEN_DIRECT * CALL_DIRECT;
    if (writes)
        call->flags |= (open_flags & OPEN_DSYNC) / OPEN_DSYNC * CALL_DURABLE;
    if (writes && (open_flags & OPEN_APPEND))
        call->offset = FOLLOW(inode, i_size);
    else if (call->offset == ~0ULL)
        call->offset = FOLLOW(file, f_pos);
}

__noinline u64 iovec_length(u64 vectors, u32 index, u32 narrow)
{
    u64 length = 0;

    if (narrow)
        bpf_probe_read_user(&length, sizeof(u32), (u32 *)vectors + 2 * index + 1);
    else
        bpf_probe_read_user(&length, sizeof(u64), (u64 *)vectors + 2 * index + 1);
    return length;
}

/* Loops are nested so that the verifier walks 64 rounds, not 1,024. */
__noinline u64 iovec_group_total(u64 vectors, u32 first, u32 count, u32 narrow)
{
    u64 total = 0;

    for (u32 i = 0; i < 32 && first + i < count; i++)
        total += iovec_length(vectors, first + i, narrow);
    return total;
}

__noinline u64 iovec_total(u64 vectors, u32 count, u32 narrow)
{
    u64 total = 0;

    for (u32 first = 0; first < MAX_IOVECS && first < count; first += 32)
        total += iovec_group_total(vectors, first, count, narrow);
    return total;
}

/*
 * An exit is sent only if its entry was, so that one is never paired with another call's entry.
 * The exit that will be missing is counted here.
 */
static __always_inline bool send_enter(struct ring *ring, u32 thread, const struct call_event *call)
{
    if (!call->request)
        hint_at_next(ring, call_hint(ring, thread));

    struct event *event = event_begin(ring, EVENT_CALL_ENTER, thread);

    if (!event) {
        if (!call->request)
            ring_count_drop(EVENT_CALL_EXIT);
        return false;
    }
    /* A copy of the whole would move its padding a byte at a time. */
    event->call.file = call->file;
    event->call.request = call->request;
    event->call.offset = call->offset;
    event->call.bytes = call->bytes;
    event->call.late_ns = call->late_ns;
    event->call.call = call->call;
    event->call.api = call->api;
    event->call.flags = call->flags;
    event_commit(event, EVENT_CALL_ENTER);
    return true;
}

static __always_inline u32 switch_count(const struct task_struct *task)
{
    return (u32)(task->nvcsw + task->nivcsw);
}

static __always_inline struct call_start call_start_of(const struct task_struct *task, u32 syscall)
{
    return (struct call_start){syscall, switch_count(task), task->se.sum_exec_runtime};
}

/* For a call that did all that it was asked to, and all of whose waits have been sent. */
static __always_inline bool fold_syscall_exit(struct ring *ring, const struct task_struct *task,
                                              int64_t result)
{
    u64 hint = ONCE(*call_hint(ring, (u32)task->pid));
    struct event *record = hinted_record(ring, hint);
    struct folded_call *steps = &record->folded_call;

    if (!call_takes_steps(record, (u32)task->pid) || result != steps->bytes ||
        !fold_lock(ring, hint))
        return false;

    /* Until the lock was taken, a preemption could have added a wait. */
    u64 now = bpf_ktime_get_ns();
    u32 step_ns = step_until(now, record, steps->leave_ns + steps->asleep_ns + steps->runnable_ns);

    if (!step_ns || switch_count(task) != ONCE(ring->notes.start.switches)) {
        fold_unlock(ring);
        return false;
    }
    steps->exit_ns = step_ns;
    step_commit(ring, record, EVENT_FOLDED_CALL);
    return true;
}

/* The scheduler's own count says whether the call's waits are all that it spent off the CPU. */
static __always_inline void send_syscall_exit(struct ring *ring, const struct task_struct *task,
                                              int64_t result, u64 file)
{
    if (config.folds && !file && fold_syscall_exit(ring, task, result))
        return;

    struct event *event = event_begin(ring, EVENT_CALL_EXIT, (u32)task->pid);

    if (!event)
        return;

    u32 accounted = ONCE(ring->notes.start.switches); /* first: a switch here raises both */

    barrier();

    u32 unseen = switch_count(task) - accounted;

    event->call.result = result;
    event->call.flags = CALL_SWITCHES_COUNTED;
    event->call.file = file;
    if (unseen) {
        event->call.unseen_switches = unseen;
        event->call.ran_ns = task->se.sum_exec_runtime - ring->notes.start.ran_ns;
    }
    event_commit(event, EVENT_CALL_EXIT);
}

static __always_inline void send_exit(struct ring *ring, u32 thread, int64_t result, u32 flags,
                                      u64 request)
{
    struct event *event = event_begin(ring, EVENT_CALL_EXIT, thread);

    if (!event)
        return;
    event->call.result = result;
    event->call.flags = flags;
    event->call.request = request;
    event_commit(event, EVENT_CALL_EXIT);
}

__noinline int send_worker(u32 thread, u64 request)
{
    struct ring *ring = this_ring();
    struct event *event = ring ? event_begin(ring, EVENT_CALL_WORKER, thread) : NULL;

    if (event) {
        event->call.request = request;
        event_commit(event, EVENT_CALL_WORKER);
    }
    return 0;
}

/* The request that an io_uring worker is carrying out, or zero. */
static __always_inline u64 io_worker_request(const struct task_struct *task)
{
    if (!(task->flags & PF_IO_WORKER) || !bpf_core_field_exists(task->worker_private) ||
        !bpf_core_type_exists(struct io_worker))
        return 0;

    u64 work = (u64)PROBE((struct io_worker *)task->worker_private, cur_work);

    return work ? work - OFFSET_OF(struct io_kiocb, work) : 0;
}

static __always_inline const struct syscall_spec *syscall_spec_of(long number, bool narrow)
{
    u64 index = (u64)number;

    asm volatile("" : "+r"(index)); /* the register that is checked must be the one that is used */
    if (index >= MAX_SYSCALLS)
        return NULL;

    const struct syscall_spec *spec = (const struct syscall_spec *)&config.syscalls[narrow][index];

    barrier_var(spec); /* the compiler must not know that the table starts out as zeros */
    return spec;
}

/* The directory that a relative path starts from. Returns its id if that is on storage. */
__noinline u64 name_base_directory(int fd)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct file_identity identity;
    struct dentry *dentry;
    struct vfsmount *mount;

    if (fd == CURRENT_DIRECTORY_FD) {
        dentry = PROBE(task, fs, pwd.dentry);
        mount = PROBE(task, fs, pwd.mnt);
    } else {
        const struct file *file = file_of_fd(task, (u32)fd);

        dentry = PROBE(file, f_path.dentry);
        mount = PROBE(file, f_path.mnt);
    }

    const struct inode *inode = READ(dentry, d_inode);
    u32 label = PROBE(dentry, d_name.hash);

    identify_file(inode, &identity);
    if (!file_is_used(inode, &identity, USE_CALLS))
        return 0;
    if (*name_stamp(identity.id) != file_stamp(identity.id, label))
        send_file_name(address_of(inode), (u64)dentry, (u64)mount, label);
    return identity.id;
}

/* Of the running thread's system call. NO_ARG gives the current directory. */
__noinline u64 current_argument(u32 index)
{
    struct task_struct *task = bpf_get_current_task_btf();
    u64 args[ARG_SLOTS] = {[NO_ARG] = (u64)CURRENT_DIRECTORY_FD};

    syscall_arguments(user_registers(task), is_32_bit_call(task), args);
    return args[index & (ARG_SLOTS - 1)];
}

/* Negative for a relative path. */
__noinline int path_has_prefix(u64 path, u32 in_kernel)
{
    u64 words[PREFIX_WORDS] = {0};

    if (in_kernel)
        bpf_probe_read_kernel_str(words, sizeof(words), (const void *)path);
    else
        bpf_probe_read_user_str(words, sizeof(words), (const void *)path);
    if ((char)words[0] != '/')
        return -1;
    for (u32 i = 0; i < MAX_PREFIXES && i < config.prefix_count; i++) {
        u64 difference = 0;

#pragma unroll
        for (u32 word = 0; word < PREFIX_WORDS; word++)
            difference |=
                (words[word] & config.prefixes[i].mask[word]) ^ config.prefixes[i].text[word];
        if (!difference)
            return 1;
    }
    return 0;
}

/* Of the running thread's call, by the start of its path or by its descriptor. */
__noinline int call_looks_like_storage(void)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const struct syscall_spec *spec =
        syscall_spec_of(syscall_number(user_registers(task)), is_32_bit_call(task));

    if (!spec)
        return false;
    if (spec->form == FORM_NO_FILE)
        return spec->call == CALL_SYNC || !config.devices_chosen;

    int prefixed = spec->form == FORM_QUIET_FILE
                       ? -1
                       : path_has_prefix(current_argument(spec->path_arg), false);

    if (prefixed < 0)
        return name_base_directory((int)current_argument(spec->fd_arg)) != 0;
    return config.devices_chosen ? prefixed : !prefixed;
}

/* False if the path could not be read, as its page is not in memory yet. */
__noinline int send_given_path(u64 path, u32 in_kernel)
{
    u32 thread = (u32)bpf_get_current_task_btf()->pid;
    struct ring *ring = this_ring();
    struct event *event =
        ring ? event_begin_with_tail(ring, EVENT_CALL_PATH, thread, GIVEN_PATH_SLOTS) : NULL;

    if (!event)
        return true;

    u32 room = GIVEN_PATH_SLOTS * sizeof(*event);
    long size = in_kernel ? bpf_probe_read_kernel_str(event + 1, room, (char *)path)
                          : bpf_probe_read_user_str(event + 1, room, (char *)path);

    event->text.text.size = size > 0 ? size - 1 : 0;
    event_commit_with_tail(event, EVENT_CALL_PATH, GIVEN_PATH_SLOTS);
    return size > 0;
}

__noinline int send_path_call(u32 type, u64 directory, u64 path, u64 late_ns, u32 verdict)
{
    struct call_event call = {.call = type, .file = directory, .late_ns = late_ns};
    u32 thread = (u32)bpf_get_current_task_btf()->pid;
    struct ring *ring = this_ring();

    if (!ring)
        return 0;
    ring->notes.call = (struct open_call){.type = type};
    if (!(verdict & VERDICT_SELECTED) || !send_enter(ring, thread, &call))
        return 0;
    ring->notes.call.phase = PHASE_SYSCALL;
    ring->notes.call.path_due = path && !send_given_path(path, false);
    return 0;
}

/*
 * Sends the entry of the running thread's call, which has a path or no file at all. Steps follow
 * each other rather than nest, here and elsewhere, as a chain of calls has 512 bytes of stack.
 */
__noinline int enter_by_path(u64 late_ns)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const struct syscall_spec *spec =
        syscall_spec_of(syscall_number(user_registers(task)), is_32_bit_call(task));
    u64 directory = 0;
    u64 path = 0;
    char first = 0;

    if (!spec)
        return 0;

    u32 verdict = learn_current(true);

    if (spec->form == FORM_PATH || spec->form == FORM_QUIET_PATH)
        path = current_argument(spec->path_arg);
    /* Without a path, or with an empty one, the call is on the descriptor itself. */
    if (path && !bpf_probe_read_user(&first, 1, (char *)path) && !first)
        path = 0;
    if (first != '/' && spec->form != FORM_NO_FILE)
        directory = name_base_directory((int)current_argument(spec->fd_arg));
    return send_path_call(spec->call, directory, path, late_ns, verdict);
}

/* By the call's exit, the kernel has read the path itself. */
static __always_inline void send_overdue_path(struct task_struct *task)
{
    const struct syscall_spec *spec =
        syscall_spec_of(syscall_number(user_registers(task)), is_32_bit_call(task));

    if (spec)
        send_given_path(current_argument(spec->path_arg), false);
}

/* The running thread has touched traced storage, so its deferred call is one to record. */
static __always_inline void confirm_deferred_call(struct ring *ring)
{
    if (layer_is_on(LAYER_CALLS) && ring->notes.call.phase == PHASE_DEFERRED)
        enter_by_path(bpf_ktime_get_ns() - ring->notes.call.since);
}

/* A quiet call is worth a look once it sleeps. Its thread has a state, so nothing is allocated. */
static __always_inline void notice_quiet_sleep(struct ring *ring)
{
    if (ring->notes.call.phase != PHASE_DEFERRED || !ring->notes.call.is_quiet)
        return;
    ring->notes.call.is_quiet = false;
    if (call_looks_like_storage())
        confirm_deferred_call(ring);
}

/*
 * No tracepoint brackets a page fault. One is noticed when it first reads or sleeps, and is
 * known to be over once the thread's count of faults has moved.
 */
static __always_inline u64 fault_count(const struct task_struct *task)
{
    return task->min_flt + task->maj_flt;
}

static __always_inline bool is_in_fault(struct task_struct *task)
{
    return is_user_thread(task) && syscall_number(user_registers(task)) < 0;
}

__noinline int send_fault_exit(u32 thread)
{
    struct ring *ring = this_ring();

    if (ring)
        send_exit(ring, thread, 0, CALL_ENDED_EARLIER | CALL_NO_RESULT, 0);
    return 0;
}

/* Always false where the kernel keeps no pressure stall information. */
static __always_inline u32 is_in_memstall(const struct task_struct *task)
{
    return bpf_core_field_exists(task->in_memstall) ? BPF_CORE_READ_BITFIELD(task, in_memstall) : 0;
}

/* From 6.18 cpu.max stops a thread only on its way back to user space, after its call's exit. */
static __always_inline bool is_due_for_throttling(const struct task_struct *task)
{
    return bpf_core_field_exists(task->sched_throttle_work) &&
           address_of(task->sched_throttle_work.next) != address_of(&task->sched_throttle_work) &&
           task->se.cfs_rq->throttle_count;
}

/* The application counts that time as the call's, so the exit is put off until it runs again. */
static __always_inline bool hold_exit(struct ring *ring, struct task_struct *task, int64_t result,
                                      u64 file)
{
    struct thread_state *state = is_due_for_throttling(task) ? find_state(task) : NULL;

    if (!state)
        return false;
    state->held_result = result;
    state->held_file = file;
    ring->notes.call = (struct open_call){.phase = PHASE_HELD};
    return true;
}

static __always_inline void release_exit(struct ring *ring, const struct task_struct *task,
                                         const struct thread_state *state)
{
    if (bpf_core_field_exists(task->sched_throttle_work) && ring->notes.call.phase == PHASE_HELD &&
        !is_due_for_throttling(task)) {
        ring->notes.call = (struct open_call){0};
        send_syscall_exit(ring, task, state->held_result, state->held_file);
    }
}

static __always_inline bool fault_is_over(const struct task_struct *task,
                                          const struct open_call *call)
{
    /* The quota was renewed just in time, so the thread never left the CPU. */
    if (bpf_core_field_exists(task->sched_throttle_work) && call->phase == PHASE_HELD)
        return !task->throttled && !is_due_for_throttling(task);
    return call->type == CALL_RECLAIM ? !is_in_memstall(task) : call->since != fault_count(task);
}

static __always_inline void end_finished_fault(const struct task_struct *task,
                                               struct open_call *call)
{
    if (call->phase >= PHASE_FAULT && fault_is_over(task, call)) {
        call->phase = PHASE_NONE;
        send_fault_exit((u32)task->pid);
    }
}

static __always_inline void enter_fault(struct ring *ring, const struct task_struct *task, u64 file)
{
    struct call_event call = {.call = CALL_FAULT, .api = API_FAULT, .file = file};

    if (send_enter(ring, (u32)task->pid, &call))
        ring->notes.call = (struct open_call){.phase = PHASE_FAULT, .since = fault_count(task)};
}

/* memory.high makes a thread sleep on its way back to user space, when its call has ended. */
static __always_inline void enter_reclaim(struct ring *ring, const struct task_struct *task)
{
    struct call_event call = {.call = CALL_RECLAIM, .api = API_FAULT};

    if (send_enter(ring, (u32)task->pid, &call))
        ring->notes.call = (struct open_call){.phase = PHASE_FAULT, .type = CALL_RECLAIM};
}
