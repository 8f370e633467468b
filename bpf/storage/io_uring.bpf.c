/* io_uring requests on storage, from submission to completion. */
#pragma once

#include "bpf/include/call.h"

enum {
    URING_FIXED_FILE = 1 << 0,
    URING_SKIP_COMPLETION = 1 << 6,
    URING_FSYNC_DATA_ONLY = 1 << 0,
};

/* The opcodes are IORING_OP_*, which older headers lack some of. */
__noinline u32 uring_call_type(u32 opcode)
{
    switch (opcode) {
    case 1:
    case 60:
        return CALL_READV;
    case 2:
    case 61:
        return CALL_WRITEV;
    case 3:
        return CALL_FSYNC;
    case 4:
    case 22:
        return CALL_READ;
    case 5:
    case 23:
        return CALL_WRITE;
    case 8:
        return CALL_SYNC_FILE_RANGE;
    case 17:
        return CALL_FALLOCATE;
    case 18:
    case 28:
        return CALL_OPEN;
    case 21:
        return CALL_STAT;
    case 35:
        return CALL_RENAME;
    case 36:
        return CALL_UNLINK;
    case 37:
        return CALL_MKDIR;
    case 38:
        return CALL_SYMLINK;
    case 39:
        return CALL_LINK;
    case 55:
        return CALL_FTRUNCATE;
    default:
        return CALL_UNKNOWN;
    }
}

/* How a request with a path starts, after the pointer that would be its file. */
struct uring_paths {
    int directories[2];
    u64 names[2]; /* each a struct filename, which starts with a pointer to its text */
};

static __always_inline bool has_path(u32 type)
{
    return type == CALL_OPEN || type == CALL_STAT || type == CALL_RENAME || type == CALL_UNLINK ||
           type == CALL_MKDIR || type == CALL_SYMLINK || type == CALL_LINK;
}

__noinline int send_uring_path(u64 request, u32 type, u64 directory, u64 path)
{
    struct call_event call = {
        .call = type, .api = API_IO_URING, .request = request, .file = directory};
    struct ring *ring = this_ring();
    char first = 0;

    bpf_probe_read_kernel(&first, 1, (const void *)path);
    if (ring && send_enter(ring, (u32)bpf_get_current_pid_tgid(), &call) && first)
        send_given_path(path, true);
    return 0;
}

/* It is recorded if its path's look suggests storage. A link's path is its second. */
static __always_inline void enter_uring_by_path(u64 request, u32 type)
{
    bool makes_link = type == CALL_SYMLINK || type == CALL_LINK;
    struct uring_paths paths;

    bpf_probe_read_kernel(&paths, sizeof(paths), (const void *)(request + sizeof(u64)));

    /* statx has its flags where the others have their first name. */
    u64 path = read_word(makes_link || type == CALL_STAT ? paths.names[1] : paths.names[0]);
    int prefixed = path_has_prefix(path, true);
    u64 directory = 0;

    if (prefixed < 0)
        directory = name_base_directory(makes_link ? paths.directories[1] : paths.directories[0]);
    if (prefixed < 0 ? !directory : config.devices_chosen != prefixed)
        return;
    learn_current(true);
    send_uring_path(request, type, directory, path);
}

static __always_inline void enter_uring(const struct io_kiocb *request)
{
    struct call_event call = {
        .call = uring_call_type(request->opcode), .api = API_IO_URING, .request = (u64)request};
    struct task_struct *task = bpf_get_current_task_btf();
    struct ring *ring = this_ring();
    u32 flags = (u32)BPF_CORE_READ_BITFIELD(request, flags);

    /* A request that skips its completion would seem to hang. */
    if (call.call == CALL_UNKNOWN || (flags & URING_SKIP_COMPLETION) || !ring ||
        !current_is_selected(ring, task))
        return;
    if (has_path(call.call)) {
        enter_uring_by_path(address_of(request), call.call);
        return;
    }

    /* The request is given its file only when it is issued. */
    u32 fd = (u32)request->cqe.fd;
    const struct file *file = flags & URING_FIXED_FILE
                                  ? io_uring_fixed_file(POINTER_IN(request, ctx), fd)
                                  : file_of_fd(task, fd);
    struct file_identity identity;
    const struct inode *inode = storage_inode(file, &identity);

    if (!inode)
        return;
    name_open_file(file, inode, identity.id);
    call.file = identity.id;
    if (call.call <= CALL_PWRITEV) {
        const struct io_rw *access = (const struct io_rw *)request;

        call.flags = CALL_HAS_OFFSET | CALL_HAS_BYTES;
        call.offset = READ(access, kiocb.ki_pos);
        call.bytes = READ(access, len);
        if (call.call == CALL_READV || call.call == CALL_WRITEV)
            call.bytes = iovec_total(READ(access, addr), (u32)call.bytes, is_32_bit_call(task));
        describe_access(file, inode, (u32)READ(access, flags), &call);
    } else if (call.call == CALL_FSYNC &&
               (PROBE((const struct io_sync *)request, flags) & URING_FSYNC_DATA_ONLY)) {
        call.call = CALL_FDATASYNC;
    }
    send_enter(ring, name_current(ring, task), &call);
}

UNPREEMPTED(io_uring_submit_req, uring_submit)
{
    enter_uring((const struct io_kiocb *)context[0]);
    return 0;
}

/* The same tracepoint through 6.3. */
SEC("tp_btf/io_uring_submit_sqe")
int uring_submit_sqe(u64 *context)
{
    enter_uring((const struct io_kiocb *)context[0]);
    return 0;
}

/* The model ignores the exit of a request whose entry was not recorded. */
UNPREEMPTED(io_uring_complete, uring_complete)
{
    const struct io_kiocb *request = (const struct io_kiocb *)context[1];
    struct task_struct *task = bpf_get_current_task_btf();
    struct ring *ring = this_ring();
    struct file_identity identity;

    if (!ring || !request || uring_call_type(READ(request, opcode)) == CALL_UNKNOWN)
        return 0;
    if (config.tasks_chosen && !(task->flags & PF_KTHREAD) && !in_interrupt(context, task) &&
        !current_is_selected(ring, task))
        return 0;

    /* One that failed before it was issued has no file. */
    const struct file *file = READ(request, file);

    if (!file || storage_inode(file, &identity))
        send_exit(ring, 0, READ(request, cqe.res), 0, (u64)request);
    return 0;
}
