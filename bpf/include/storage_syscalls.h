/* The entry and the exit of system calls on storage, aio's included. */
#pragma once

#include <linux/aio_abi.h>
#include <linux/btrfs.h>
#include <linux/fs.h>

#include "bpf/include/dm_control.h"
#include "bpf/include/marks.h"

enum {
    MAX_AIO_BATCH = 1024,
    AIO_GROUP = 32,
    ERROR_AGAIN = 11,
    FCNTL_SETFL = 4, /* the last of those for descriptors and their flags */
    FCNTL_DUPFD_CLOEXEC = 1030,
    IOCTL_SG_IO = 0x2285,
    IOCTL_NVME_TYPE = 'N',
};

static __always_inline u64 argument(const u64 *args, u32 index, u32 split_args)
{
    u64 value = args[index & (ARG_SLOTS - 1)];

    if (split_args & (1U << index))
        value |= args[(index + 1) & (ARG_SLOTS - 1)] << 32;
    return value;
}

/* CALL_UNKNOWN for a request that gives storage no work. */
__noinline u32 ioctl_call_type(u32 request)
{
    switch (request) {
    case FITRIM:
        return CALL_FITRIM;
    case FIFREEZE:
        return CALL_FIFREEZE;
    case FITHAW:
        return CALL_FITHAW;
    case BLKDISCARD:
    case BLKSECDISCARD:
        return CALL_BLKDISCARD;
    case BLKZEROOUT:
    case FICLONE:
    case FICLONERANGE:
    case FIDEDUPERANGE:
    case BTRFS_IOC_SNAP_CREATE:
    case BTRFS_IOC_SNAP_CREATE_V2:
    case BTRFS_IOC_SUBVOL_CREATE:
    case BTRFS_IOC_SUBVOL_CREATE_V2:
    case BTRFS_IOC_SNAP_DESTROY:
    case BTRFS_IOC_SNAP_DESTROY_V2:
    case BTRFS_IOC_SYNC:
    case IOCTL_SG_IO:
        return CALL_IOCTL;
    default:
        return _IOC_TYPE(request) == IOCTL_NVME_TYPE ? CALL_IOCTL : CALL_UNKNOWN;
    }
}

/* It only frees memory, and walking a tree takes two for each. A server may have to be told. */
static __always_inline bool closes_local_directory(const struct syscall_spec *spec,
                                                   const struct inode *inode,
                                                   const struct file_identity *file)
{
    /* The first test lets the compiler drop the rest from the path of reads and writes. */
    return spec->bytes_arg == NO_ARG && spec->call == CALL_CLOSE && file->type == MODE_DIRECTORY &&
           FOLLOW(inode, i_nlink) &&
           (DEVICE_MAJOR(file->filesystem) || inode_magic(inode) == BTRFS_MAGIC);
}

/* False if the call is not on storage. A vectored call is left with its count of vectors. */
static __always_inline bool describe_file_call(const struct task_struct *task,
                                               const struct syscall_spec *spec, const u64 *args,
                                               struct call_event *call, struct open_call *open)
{
    const struct file *file = file_of_fd(task, (u32)argument(args, spec->fd_arg, 0));
    struct file_identity identity;
    const struct inode *inode = storage_inode(file, &identity);

    if (!inode || closes_local_directory(spec, inode, &identity))
        return false;
    name_open_file(file, inode, identity.id);
    call->call = spec->call;
    call->file = identity.id;
    if (spec->bytes_arg != NO_ARG) {
        call->bytes = argument(args, spec->bytes_arg, spec->split_args);
        call->flags |= CALL_HAS_BYTES;
    }
    if (spec->offset_arg != NO_ARG) {
        call->offset = argument(args, spec->offset_arg, spec->split_args);
        call->flags |= CALL_HAS_OFFSET;
        describe_access(file, inode, (u32)argument(args, spec->flags_arg, 0), call);
    }
    *open = (struct open_call){
        .phase = PHASE_SYSCALL,
        .flags = call->flags,
        .type = call->call,
        .on_device = identity.type == MODE_BLOCK,
    };
    return true;
}

__noinline int fd_is_on_storage(u32 fd)
{
    struct file_identity identity;

    return storage_inode(file_of_fd(bpf_get_current_task_btf(), fd), &identity) != NULL;
}

static __always_inline void defer_call(struct ring *ring, u32 type, bool is_quiet)
{
    ring->notes.call.since = bpf_ktime_get_ns();
    ring->notes.call.type = type;
    ring->notes.call.is_quiet = is_quiet;
    ring->notes.call.phase = PHASE_DEFERRED;
    /* Where it leads is not looked at, so with only devices chosen a count would be of others. */
    if (is_quiet && (config.tasks_chosen || !config.devices_chosen))
        ring->quiet_calls[type & (RING_MAX_CALL_TYPES - 1)]++;
}

/* Where a path leads is not known at entry. If its look suggests storage, it is recorded now. */
static __always_inline void consider_path_call(struct ring *ring, const struct task_struct *task,
                                               const struct syscall_spec *spec)
{
    /* Any other thread comes out of execve with its leader's id, and would seem to hang. */
    if (spec->call == CALL_EXECVE && task->pid != task->tgid)
        return;
    if (call_looks_like_storage())
        enter_by_path(0);
    else
        defer_call(ring, spec->call, false);
}

/* aio has no tracepoints, so its calls are read from the application's own control blocks. */
enum aio_step {
    AIO_SUBMITTED,
    AIO_REFUSED,
    AIO_REAPED
};

static __always_inline bool *aio_user_flag(const struct task_struct *task)
{
    return &shared.aio_users[task->tgid & (AIO_USER_SLOTS - 1)];
}

static __always_inline u64 aio_token(const struct task_struct *task, u64 control_block)
{
    return control_block ^ (u64)task->tgid << 42;
}

static __always_inline u32 aio_call_type(u32 opcode)
{
    switch (opcode) {
    case IOCB_CMD_PREAD:
        return CALL_PREAD;
    case IOCB_CMD_PWRITE:
        return CALL_PWRITE;
    case IOCB_CMD_PREADV:
        return CALL_PREADV;
    case IOCB_CMD_PWRITEV:
        return CALL_PWRITEV;
    case IOCB_CMD_FSYNC:
        return CALL_FSYNC;
    case IOCB_CMD_FDSYNC:
        return CALL_FDATASYNC;
    default:
        return CALL_UNKNOWN;
    }
}

/* Returns the id of the descriptor's file if that is on storage, having named it. */
__noinline u64 name_fd(u32 fd)
{
    const struct file *file = file_of_fd(bpf_get_current_task_btf(), fd);
    struct file_identity identity;
    const struct inode *inode = storage_inode(file, &identity);

    if (!inode)
        return 0;
    name_open_file(file, inode, identity.id);
    return identity.id;
}

__noinline int enter_aio(u64 control_block, u64 file_id)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct call_event call = {.api = API_AIO, .request = aio_token(task, control_block)};
    struct ring *ring = this_ring();
    struct iocb block;

    if (!ring || bpf_probe_read_user(&block, sizeof(block), (const void *)control_block))
        return 0;
    call.call = aio_call_type(block.aio_lio_opcode);
    call.file = file_id;
    if (call.call == CALL_UNKNOWN)
        return 0;
    if (call.call <= CALL_PWRITEV) {
        const struct file *file = file_of_fd(task, block.aio_fildes);

        call.flags = CALL_HAS_OFFSET | CALL_HAS_BYTES;
        call.offset = (u64)block.aio_offset;
        call.bytes = block.aio_nbytes;
        if (call.call == CALL_PREADV || call.call == CALL_PWRITEV)
            call.bytes = iovec_total(block.aio_buf, (u32)call.bytes, is_32_bit_call(task));
        describe_access(file, FOLLOW(file, f_inode), (u32)block.aio_rw_flags, &call);
    }
    *aio_user_flag(task) = true;
    if (send_enter(ring, (u32)task->pid, &call))
        ring->notes.call.phase = PHASE_AIO_SUBMIT;
    return 0;
}

__noinline int aio_one(u32 step, u64 array, u32 index, int64_t result)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct ring *ring = this_ring();
    u64 control_block = 0;
    u32 fd;

    if (!ring)
        return 0;
    if (step == AIO_REAPED) {
        bpf_probe_read_user(&control_block, sizeof(u64), &((struct io_event *)array)[index].obj);
        bpf_probe_read_user(&result, sizeof(u64), &((struct io_event *)array)[index].res);
    } else if (is_32_bit_call(task)) {
        bpf_probe_read_user(&control_block, sizeof(u32), (u32 *)array + index);
    } else {
        bpf_probe_read_user(&control_block, sizeof(u64), (u64 *)array + index);
    }
    if (step != AIO_SUBMITTED) {
        send_exit(ring, (u32)task->pid, result, step == AIO_REAPED ? CALL_ENDED_EARLIER : 0,
                  aio_token(task, control_block));
        return 0;
    }
    if (bpf_probe_read_user(&fd, sizeof(fd), &((struct iocb *)control_block)->aio_fildes))
        return 0;

    u64 file = name_fd(fd);

    if (file && !is_named(ring, task))
        learn_current(true);
    return file ? enter_aio(control_block, file) : 0;
}

__noinline int aio_group(u32 step, u64 array, u32 first, u32 end, int64_t result)
{
    for (u32 i = 0; i < AIO_GROUP && first + i < end; i++)
        aio_one(step, array, first + i, result);
    return 0;
}

static __always_inline void aio_batch(u32 step, u64 array, u32 first, u32 end, int64_t result)
{
    for (u32 done = 0; done < MAX_AIO_BATCH && first + done < end; done += AIO_GROUP)
        aio_group(step, array, first + done, end, result);
    if (end > first + MAX_AIO_BATCH)
        __sync_fetch_and_add(&shared.lists_cut, 1);
}

static __always_inline void open_file_call(struct ring *ring, const struct task_struct *task,
                                           const struct call_event *call, struct open_call open)
{
    if (!is_named(ring, task))
        learn_current(true);
    if (send_enter(ring, (u32)task->pid, call))
        ring->notes.call = open;
}

/* With its arguments' places fixed, this is half as long as the next. */
SUBPROGRAM int enter_transfer(struct ring *ring, const struct task_struct *task, u32 type,
                              const struct pt_regs *regs)
{
    const struct syscall_spec spec = {
        .call = type, .bytes_arg = 2, .offset_arg = 3, .flags_arg = NO_ARG};
    struct call_event call = {0};
    struct open_call open;
    u64 args[ARG_SLOTS] = {0};

    syscall_arguments(regs, false, args);
    if (type == CALL_READ || type == CALL_WRITE)
        args[spec.offset_arg] = ~0ULL;
    if (describe_file_call(task, &spec, args, &call, &open))
        open_file_call(ring, task, &call, open);
    return 0;
}

SUBPROGRAM int enter_file_call(struct ring *ring, const struct task_struct *task,
                               const struct syscall_spec *spec, const struct pt_regs *regs,
                               bool narrow)
{
    u64 args[ARG_SLOTS] = {[AT_FILE_POSITION] = ~0ULL};
    struct call_event call = {0};
    struct open_call open;

    syscall_arguments(regs, narrow, args);

    u32 type = spec->form == FORM_IOCTL ? ioctl_call_type((u32)args[1]) : spec->call;

    if (type == CALL_UNKNOWN)
        return 0;
    if (spec->other_fd_arg != NO_ARG && !fd_is_on_storage((u32)argument(args, spec->fd_arg, 0)))
        args[spec->fd_arg & (ARG_SLOTS - 1)] = argument(args, spec->other_fd_arg, 0);
    if (!describe_file_call(task, spec, args, &call, &open))
        return 0;
    call.call = open.type = type;
    if (spec->form == FORM_VECTOR)
        call.bytes = iovec_total(args[1], (u32)call.bytes, narrow);
    open_file_call(ring, task, &call, open);
    return 0;
}

/* Walking a tree takes several of these for each directory. */
static __always_inline bool is_fcntl_for_descriptor(const struct pt_regs *regs, bool narrow)
{
    u64 args[ARG_SLOTS];

    syscall_arguments(regs, narrow, args);
    return (u32)args[1] <= FCNTL_SETFL || (u32)args[1] == FCNTL_DUPFD_CLOEXEC;
}

static __always_inline int enter_storage_call(struct task_struct *task, const u64 *context)
{
    bool narrow = is_32_bit_call(task);
    const struct syscall_spec *spec = syscall_spec_of((long)context[1], narrow);

    if (!spec || spec->form == FORM_IGNORED ||
        (spec->call == CALL_FCNTL &&
         is_fcntl_for_descriptor((const struct pt_regs *)context[0], narrow)))
        return 0;

    struct ring *ring = this_ring();
    u32 form = spec->form;

    if (form == FORM_IOCTL)
        notice_dm_suspend();
    if (!ring || !current_is_selected(ring, task))
        return 0;
    notice_missed_switch(ring, task);
    end_finished_fault(task, &ring->notes.call);
    /* Any other call that seems open has had its exit's probe skipped. */
    if (ring->notes.call.phase < PHASE_FAULT)
        ring->notes.call.phase = PHASE_NONE;
    ring->notes.start = call_start_of(task, (u32)context[1]);
    if (form == FORM_TRANSFER)
        enter_transfer(ring, task, spec->call, (const struct pt_regs *)context[0]);
    else if (form == FORM_QUIET_FILE || form == FORM_QUIET_PATH)
        defer_call(ring, spec->call, true);
    else if (form < FORM_PATH)
        enter_file_call(ring, task, spec, (const struct pt_regs *)context[0], narrow);
    else if (form == FORM_AIO_SUBMIT)
        aio_batch(AIO_SUBMITTED, current_argument(2), 0, (u32)current_argument(1), 0);
    else if (form != FORM_AIO_REAP)
        consider_path_call(ring, task, spec);
    else if (*aio_user_flag(task))
        ring->notes.call.phase = PHASE_AIO_REAP;
    return 0;
}

static __always_inline void exit_aio_call(u32 thread, u32 phase, int64_t result)
{
    u32 accepted = result > 0 ? (u32)result : 0;

    if (phase == PHASE_AIO_REAP) {
        aio_batch(AIO_REAPED, current_argument(3), 0, accepted, 0);
        return;
    }
    aio_batch(AIO_REFUSED, current_argument(2), accepted, (u32)current_argument(1),
              result < 0 ? result : -ERROR_AGAIN);
    send_worker(thread, 0);
}

static __always_inline int exit_storage_call(struct ring *ring, struct task_struct *task,
                                             const u64 *context)
{
    int64_t result = (int64_t)context[1];

    notice_missed_switch(ring, task);
    notice_mark(result);
    if (ring->notes.call.phase == PHASE_NONE)
        return 0;

    struct open_call *open = &ring->notes.call;
    u64 opened = 0;

    if (open->phase == PHASE_DEFERRED && open->is_quiet) {
        *open = (struct open_call){0};
        return 0;
    }
    if (open->phase >= PHASE_FAULT) {
        send_fault_exit((u32)task->pid);
    } else if (open->type == CALL_EXECVE && open->phase == PHASE_SYSCALL) {
        /* Its path has gone with the old program, and its number may be another architecture's. */
        send_syscall_exit(ring, task, result, 0);
    } else if ((u32)syscall_number((const struct pt_regs *)context[0]) !=
               ring->notes.start.syscall) {
        /* The open call's exit was skipped, and this one's time and result are not its own. */
    } else if (open->phase == PHASE_AIO_SUBMIT || open->phase == PHASE_AIO_REAP) {
        exit_aio_call((u32)task->pid, open->phase, result);
    } else {
        if (open->path_due)
            send_overdue_path(task);
        if (open->type == CALL_OPEN && result >= 0)
            opened = name_fd((u32)result);
        if (opened)
            confirm_deferred_call(ring);
        if (open->phase == PHASE_SYSCALL && hold_exit(ring, task, result, opened))
            return 0;
        if (open->phase == PHASE_SYSCALL)
            send_syscall_exit(ring, task, result, opened);
    }
    *open = (struct open_call){0};
    return 0;
}
