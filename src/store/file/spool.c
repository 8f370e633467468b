#include "store/file/spool.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"

struct spool {
    int fd;
    pthread_t thread;
    _Atomic uint64_t written_bytes;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    struct list queue; /* its first frame stays while it is being written */
    size_t queued_bytes;
    int failure; /* an errno; nothing is written after one */
    bool closing;
};

/* Returns zero or an errno. */
static int write_all(struct spool *spool, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(spool->fd, (const char *)bytes + done, size - done);

        if (written > 0) {
            done += (size_t)written;
            spool->written_bytes += (uint64_t)written;
        } else if (written == 0) {
            return ENOSPC;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = spool->fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

static int write_frame(struct spool *spool, const struct frame *frame)
{
    const char *bytes = (const char *)frame + offsetof(struct frame, header);
    int failure = 0;

    if (!spool->written_bytes)
        failure = write_all(spool, TRACE_SIGNATURE, TRACE_SIGNATURE_BYTES);
    return failure ? failure : write_all(spool, bytes, frame_bytes(frame));
}

static struct frame *first_frame(const struct spool *spool)
{
    return list_item(spool->queue.first, struct frame, node);
}

static void drop_frame(struct spool *spool, struct frame *frame)
{
    list_remove(&spool->queue, &frame->node);
    spool->queued_bytes -= frame_bytes(frame);
    free(frame);
}

static void *write_queue(void *argument)
{
    struct spool *spool = argument;

    pthread_mutex_lock(&spool->lock);
    while (!spool->closing && !spool->failure) {
        struct frame *frame = first_frame(spool);

        if (!frame) {
            pthread_cond_wait(&spool->changed, &spool->lock);
            continue;
        }
        pthread_mutex_unlock(&spool->lock);

        int failure = write_frame(spool, frame);

        pthread_mutex_lock(&spool->lock);
        spool->failure = failure;
        drop_frame(spool, frame);
        pthread_cond_broadcast(&spool->changed);
    }
    pthread_mutex_unlock(&spool->lock);
    return NULL;
}

/* With signals blocked, Ctrl-C reaches the tracing thread, and SIGPIPE and SIGXFSZ become errors.
 */
static int start_thread(struct spool *spool)
{
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    int failure = pthread_create(&spool->thread, NULL, write_queue, spool);

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

int spool_open(int fd, struct spool **opened, struct error *error)
{
    struct spool *spool = xmalloc(sizeof(*spool));

    *spool = (struct spool){
        .fd = fd,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };

    int failure = start_thread(spool);

    if (failure) {
        free(spool);
        return error_set(error, -failure,
                         "cannot start a thread to write the trace: %s; check `ulimit -u`",
                         strerror(failure));
    }
    *opened = spool;
    return 0;
}

void spool_free(struct spool *spool)
{
    if (!spool)
        return;
    pthread_mutex_lock(&spool->lock);
    spool->closing = true;
    pthread_cond_broadcast(&spool->changed);
    pthread_mutex_unlock(&spool->lock);
    pthread_join(spool->thread, NULL);
    while (spool->queue.first)
        drop_frame(spool, first_frame(spool));
    free(spool);
}

static const char *remedy_for(int failure)
{
    switch (failure) {
    case ENOSPC:
    case EDQUOT:
        return "free some space, record to another disk with -o, or set --max-size";
    case EFBIG:
        return "raise `ulimit -f`, or set --max-size";
    case EPIPE:
        return "the program that was reading it has ended";
    default:
        return "record to another disk with -o";
    }
}

int spool_check(struct spool *spool, struct error *error)
{
    pthread_mutex_lock(&spool->lock);

    int failure = spool->failure;

    pthread_mutex_unlock(&spool->lock);
    if (!failure)
        return 0;
    return error_set(error, -failure, "cannot write the trace beyond its first %s: %s; %s",
                     format_size(spool->written_bytes).text, strerror(failure),
                     remedy_for(failure));
}

/* Call with the lock held. */
static void wait_until_at_most(struct spool *spool, size_t bytes)
{
    while (spool->queued_bytes > bytes && !spool->failure)
        pthread_cond_wait(&spool->changed, &spool->lock);
}

int spool_put(struct spool *spool, struct frame *frame, struct error *error)
{
    pthread_mutex_lock(&spool->lock);
    wait_until_at_most(spool, SPOOL_LIMIT_BYTES);
    list_append(&spool->queue, &frame->node);
    spool->queued_bytes += frame_bytes(frame);
    pthread_cond_broadcast(&spool->changed);
    pthread_mutex_unlock(&spool->lock);
    return spool_check(spool, error);
}

size_t spool_queued_bytes(struct spool *spool)
{
    pthread_mutex_lock(&spool->lock);

    size_t bytes = spool->failure ? 0 : spool->queued_bytes;

    pthread_mutex_unlock(&spool->lock);
    return bytes;
}

int spool_wait(struct spool *spool, struct error *error)
{
    pthread_mutex_lock(&spool->lock);
    wait_until_at_most(spool, 0);
    pthread_mutex_unlock(&spool->lock);
    return spool_check(spool, error);
}

uint64_t spool_written_bytes(struct spool *spool)
{
    return spool->written_bytes;
}
