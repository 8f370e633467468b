/* The read and write steps. */
#include "async.h"
#include "timing.h"
#include "verbs.h"

#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#define MAX_OFFSETS 32
#define MAX_THREADS 64
#define BUFFER_ALIGNMENT 4096

struct api {
    const char *name;
    const char *read_call;
    const char *write_call;
    void (*run)(struct batch *batch);
};

struct transfer {
    const struct api *api;
    int fd;
    int64_t size;
    int64_t offsets[MAX_OFFSETS];
    int64_t offset_count;
    int64_t stride;
    int64_t span;
    int64_t count;
    int64_t depth;
    const char *until;
    bool random;
    bool huge;
    bool fsync;
    bool may_fail;
    bool quiet;
};

struct worker {
    const struct transfer *transfer;
    pthread_t thread;
    bool write;
    unsigned seed;
    int64_t calls;
};

static void store_result(struct batch *batch, ssize_t result)
{
    batch->results[0] = result < 0 ? -errno : result;
}

static void run_positioned(struct batch *batch)
{
    off_t offset = batch->offsets[0];

    store_result(batch, batch->write ? pwrite(batch->fd, batch->buffer, batch->size, offset)
                                     : pread(batch->fd, batch->buffer, batch->size, offset));
}

static void run_plain(struct batch *batch)
{
    if (lseek(batch->fd, batch->offsets[0], SEEK_SET) < 0)
        err(1, "lseek");
    store_result(batch, batch->write ? write(batch->fd, batch->buffer, batch->size)
                                     : read(batch->fd, batch->buffer, batch->size));
}

static void run_vectored(struct batch *batch)
{
    size_t half = batch->size / 2;
    struct iovec halves[] = {{(char *)batch->buffer + half, half}, {batch->buffer, half}};

    store_result(batch, batch->write ? pwritev(batch->fd, halves, 2, batch->offsets[0])
                                     : preadv(batch->fd, halves, 2, batch->offsets[0]));
}

static const struct api apis[] = {
    {"positioned", "pread", "pwrite", run_positioned},
    {"plain", "read", "write", run_plain},
    {"vectored", "preadv", "pwritev", run_vectored},
    {"aio", "aio_read", "aio_write", async_run_aio},
    {"io_uring", "io_uring_read", "io_uring_write", async_run_io_uring},
};

static const struct api *find_api(const char *name)
{
    for (size_t i = 0; i < sizeof(apis) / sizeof(apis[0]); i++) {
        if (strcmp(apis[i].name, name) == 0)
            return &apis[i];
    }
    errx(2, "unknown api %s", name);
}

static void transfer_parse(struct transfer *transfer, struct step *step)
{
    size_t given = step_numbers(step, "at", transfer->offsets, MAX_OFFSETS);
    bool batches;

    transfer->fd = step->fd;
    transfer->api = find_api(step_text(step, "api", "positioned"));
    transfer->size = step_number(step, "size", 4096);
    transfer->offset_count = given ? (int64_t)given : 1;
    transfer->stride = step_number(step, "stride", transfer->offset_count * transfer->size);
    transfer->span = step_number(step, "span", INT64_MAX);
    transfer->until = step_text(step, "until", NULL);
    transfer->count =
        step_number(step, "count", transfer->until ? INT64_MAX : transfer->offset_count);
    transfer->depth = step_number(step, "depth", 1);
    transfer->random = step_flag(step, "random");
    transfer->fsync = step_flag(step, "fsync");
    transfer->huge = step_flag(step, "huge");
    transfer->may_fail = step_flag(step, "mayfail");
    transfer->quiet = step_flag(step, "quiet");

    batches = transfer->api->run == async_run_aio || transfer->api->run == async_run_io_uring;
    if (transfer->depth < 1 || transfer->depth > (batches ? ASYNC_MAX_DEPTH : 1))
        errx(2, "depth is out of range for api=%s", transfer->api->name);
    if (transfer->size < 1 || transfer->span < transfer->size)
        errx(2, "size must be between 1 and span");
}

static int64_t worker_next_offset(struct worker *worker)
{
    const struct transfer *transfer = worker->transfer;
    int64_t index = worker->calls++;
    int64_t turn = index / transfer->offset_count;

    if (transfer->random)
        return rand_r(&worker->seed) % (transfer->span / transfer->size) * transfer->size;
    return (transfer->offsets[index % transfer->offset_count] + turn * transfer->stride) %
           transfer->span;
}

static void run_batch(const struct transfer *transfer, struct batch *batch)
{
    struct timing timing = {
        .call = batch->write ? transfer->api->write_call : transfer->api->read_call,
        .bytes = transfer->size,
        .start_ns = transfer->quiet ? 0 : timing_now(),
    };

    transfer->api->run(batch);
    for (size_t i = 0; i < batch->count; i++) {
        int64_t result = batch->results[i];

        timing.offset = batch->offsets[i];
        if (!transfer->quiet)
            timing_finish(&timing, result);
        if (result != transfer->size && !transfer->may_fail)
            errx(1, "%s: %s", timing.call, result < 0 ? strerror((int)-result) : "short transfer");
    }
}

static void run_fsync(const struct transfer *transfer)
{
    struct timing timing = timing_start("fsync", 0, 0);

    if (fsync(transfer->fd) < 0)
        err(1, "fsync");
    if (!transfer->quiet)
        timing_finish(&timing, 0);
}

static bool worker_is_done(const struct worker *worker)
{
    const struct transfer *transfer = worker->transfer;

    return worker->calls >= transfer->count ||
           (transfer->until && access(transfer->until, F_OK) == 0);
}

static void *worker_run(void *argument)
{
    struct worker *worker = argument;
    const struct transfer *transfer = worker->transfer;
    struct batch batch = {
        .fd = transfer->fd, .write = worker->write, .size = (size_t)transfer->size};

    if (posix_memalign(&batch.buffer, BUFFER_ALIGNMENT, batch.size) != 0)
        errx(1, "out of memory");
    if (!transfer->huge)
        memset(batch.buffer, 'w', batch.size);
    else if (madvise(batch.buffer, batch.size, MADV_HUGEPAGE) != 0)
        err(1, "madvise");
    while (!worker_is_done(worker)) {
        batch.count = 0;
        while (batch.count < (size_t)transfer->depth && worker->calls < transfer->count)
            batch.offsets[batch.count++] = worker_next_offset(worker);
        run_batch(transfer, &batch);
        if (transfer->fsync)
            run_fsync(transfer);
    }
    free(batch.buffer);
    return NULL;
}

void transfer_run(struct step *step)
{
    struct transfer transfer = {0};
    struct worker workers[MAX_THREADS];
    int64_t threads = step_number(step, "threads", 1);
    bool all_write = strcmp(step->verb, "write") == 0;
    bool half_write = strcmp(step->verb, "readwrite") == 0;
    struct timing whole;
    int64_t calls;

    transfer_parse(&transfer, step);
    step_reject_unused(step);
    if (threads < 1 || threads > MAX_THREADS)
        errx(2, "threads must be between 1 and %d", MAX_THREADS);
    for (int i = 0; i < threads; i++) {
        workers[i] = (struct worker){
            .transfer = &transfer,
            .write = all_write || (half_write && i % 2 == 1),
            .seed = (unsigned)i + 1,
        };
    }

    whole = timing_start(step->verb, transfer.offsets[0], transfer.size);
    for (int i = 1; i < threads; i++) {
        if (pthread_create(&workers[i].thread, NULL, worker_run, &workers[i]) != 0)
            errx(1, "cannot start a thread");
    }
    worker_run(&workers[0]);
    calls = workers[0].calls;
    for (int i = 1; i < threads; i++) {
        pthread_join(workers[i].thread, NULL);
        calls += workers[i].calls;
    }
    if (transfer.quiet)
        timing_finish(&whole, calls);
}
