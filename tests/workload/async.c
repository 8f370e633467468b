#include "async.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

void async_run_aio(struct batch *batch)
{
    static _Thread_local aio_context_t context;
    struct iocb requests[ASYNC_MAX_DEPTH];
    struct iocb *pointers[ASYNC_MAX_DEPTH];
    struct io_event events[ASYNC_MAX_DEPTH];
    long count = (long)batch->count;

    if (!context && syscall(SYS_io_setup, ASYNC_MAX_DEPTH, &context) < 0)
        err(1, "io_setup");
    for (long i = 0; i < count; i++) {
        requests[i] = (struct iocb){
            .aio_data = (uint64_t)i,
            .aio_lio_opcode = batch->write ? IOCB_CMD_PWRITE : IOCB_CMD_PREAD,
            .aio_fildes = (uint32_t)batch->fd,
            .aio_buf = (uintptr_t)batch->buffer,
            .aio_nbytes = batch->size,
            .aio_offset = batch->offsets[i],
        };
        pointers[i] = &requests[i];
    }
    if (syscall(SYS_io_submit, context, count, pointers) != count)
        err(1, "io_submit");
    if (syscall(SYS_io_getevents, context, count, count, events, NULL) != count)
        err(1, "io_getevents");
    for (long i = 0; i < count; i++)
        batch->results[events[i].data] = events[i].res;
}

struct ring {
    int fd;
    struct io_uring_params layout;
    char *queues;
    struct io_uring_sqe *entries;
};

static void *ring_map(const struct ring *ring, size_t size, off_t region)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, region);

    if (memory == MAP_FAILED)
        err(1, "mmap of an io_uring");
    return memory;
}

static uint32_t *ring_field(const struct ring *ring, uint32_t offset)
{
    return (void *)(ring->queues + offset);
}

static void ring_open(struct ring *ring)
{
    const struct io_uring_params *layout = &ring->layout;

    ring->fd = (int)syscall(SYS_io_uring_setup, ASYNC_MAX_DEPTH, &ring->layout);
    if (ring->fd < 0)
        err(1, "io_uring_setup");
    /* Both queues share one mapping, which ends with the submission queue's indices. */
    ring->queues = ring_map(ring, layout->sq_off.array + layout->sq_entries * sizeof(uint32_t),
                            IORING_OFF_SQ_RING);
    ring->entries = ring_map(ring, layout->sq_entries * sizeof(*ring->entries), IORING_OFF_SQES);
    for (uint32_t i = 0; i < layout->sq_entries; i++)
        ring_field(ring, layout->sq_off.array)[i] = i;
}

/* The kernel touches the queues only during io_uring_enter, so they need no barriers. */
static void ring_run(const struct io_uring_sqe *requests, size_t count, int64_t *results)
{
    static _Thread_local struct ring ring;
    const struct io_uring_params *layout = &ring.layout;
    const struct io_uring_cqe *completions;
    uint32_t *tail;
    uint32_t *head;

    if (!ring.queues)
        ring_open(&ring);
    tail = ring_field(&ring, layout->sq_off.tail);
    head = ring_field(&ring, layout->cq_off.head);
    completions = (void *)(ring.queues + layout->cq_off.cqes);

    for (size_t i = 0; i < count; i++)
        ring.entries[(*tail)++ % layout->sq_entries] = requests[i];
    if (syscall(SYS_io_uring_enter, ring.fd, count, count, IORING_ENTER_GETEVENTS, NULL, 0) !=
        (long)count)
        err(1, "io_uring_enter");
    if (*ring_field(&ring, layout->cq_off.tail) - *head != count)
        errx(1, "io_uring_enter was interrupted");
    for (size_t i = 0; i < count; i++) {
        const struct io_uring_cqe *completion = &completions[(*head)++ % layout->cq_entries];

        results[completion->user_data] = completion->res;
    }
}

void async_run_io_uring(struct batch *batch)
{
    struct io_uring_sqe requests[ASYNC_MAX_DEPTH];

    for (size_t i = 0; i < batch->count; i++) {
        requests[i] = (struct io_uring_sqe){
            .opcode = batch->write ? IORING_OP_WRITE : IORING_OP_READ,
            .fd = batch->fd,
            .off = (uint64_t)batch->offsets[i],
            .addr = (uintptr_t)batch->buffer,
            .len = (uint32_t)batch->size,
            .user_data = i,
        };
    }
    ring_run(requests, batch->count, batch->results);
}

int64_t async_call_by_path(const char *name, const char *path, const char *second)
{
    static struct statx status;
    const struct {
        const char *name;
        uint8_t opcode;
        uint32_t length; /* a mode, or the second path's directory */
        const void *second;
    } calls[] = {
        {"open", IORING_OP_OPENAT},
        {"stat", IORING_OP_STATX, STATX_SIZE, &status},
        {"mkdir", IORING_OP_MKDIRAT, 0755},
        {"unlink", IORING_OP_UNLINKAT},
        {"rename", IORING_OP_RENAMEAT, (uint32_t)AT_FDCWD, second},
        {"link", IORING_OP_LINKAT, (uint32_t)AT_FDCWD, second},
        {"symlink", IORING_OP_SYMLINKAT, 0, second},
    };
    int64_t result = -EINVAL;

    for (size_t i = 0; i < sizeof(calls) / sizeof(calls[0]); i++) {
        struct io_uring_sqe request = {.opcode = calls[i].opcode,
                                       .fd = AT_FDCWD,
                                       .addr = (uintptr_t)path,
                                       .len = calls[i].length,
                                       .addr2 = (uintptr_t)calls[i].second};

        if (strcmp(name, calls[i].name) == 0)
            ring_run(&request, 1, &result);
    }
    return result;
}
