/* io_uring requests on storage, from submission to completion. */
#pragma once

#include "bpf/include/call.h"

enum {
    URING_FIXED_FILE = 1 << 0,
    URING_SKIP_COMPLETION = 1 << 6,
    URING_FSYNC_DATA_ONLY = 1 << 0,
};

/* The opcodes are IORING_OP_*, which older headers lack some of. */
static __always_inline u32 uring_call_type(u32 opcode)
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
    case 55:
        return CALL_FTRUNCATE;
    default:
        return CALL_UNKNOWN;
    }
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
