#include "capture/stacks/stack_worker.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <bpf/libbpf.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/units.h"
#include "capture/stacks/resolver.h"

#define PATIENCE_NS (10 * NS_PER_S)
#define GLANCE_NS (2 * NS_PER_MS)

enum {
    ROUND_MS = 25 /* half the drain's interval, so that most frames are there when wanted */
};

struct stack_worker {
    pthread_t thread;
    int nudge;

    /* The thread's own */
    struct ring_buffer *samples;
    struct resolver *resolver;

    pthread_mutex_t lock; /* of the next four */
    pthread_cond_t progress;
    struct map frames; /* by sample; the worker itself stands for one that is no longer wanted */
    bool stuck;        /* it has finished nothing since it was last given up on */
    bool stopping;

    /* The caller's own */
    char *lent;
    bool noted[2]; /* each reason for missing frames */
};

static int on_sample(void *context, void *data, size_t size UNUSED)
{
    struct stack_worker *worker = context;
    const struct stack_sample *sample = data;
    char *frames = NULL;

    if (sample->id)
        frames = resolver_name_frames(worker->resolver, sample);
    else
        resolver_meet(worker->resolver, sample);
    pthread_mutex_lock(&worker->lock);
    if (!sample->id || map_remove(&worker->frames, sample->id))
        free(frames);
    else
        map_put(&worker->frames, sample->id, frames ? frames : xstrdup(""));
    worker->stuck = false;

    int status = worker->stopping ? -ECANCELED : 0;

    pthread_cond_signal(&worker->progress);
    pthread_mutex_unlock(&worker->lock);
    return status;
}

static void *work(void *context)
{
    struct stack_worker *worker = context;
    struct pollfd watched[] = {
        {.fd = worker->nudge, .events = POLLIN},
        {.fd = ring_buffer__epoll_fd(worker->samples), .events = POLLIN},
    };
    eventfd_t ignored;

    while (!__atomic_load_n(&worker->stopping, __ATOMIC_RELAXED)) {
        poll(watched, ARRAY_SIZE(watched), ROUND_MS);
        eventfd_read(worker->nudge, &ignored);
        ring_buffer__consume(worker->samples);
        resolver_tidy(worker->resolver);
    }
    return NULL;
}

static struct timespec from_now(uint64_t delay_ns)
{
    uint64_t time_ns = clock_ns(CLOCK_REALTIME) + delay_ns;

    return (struct timespec){(time_t)(time_ns / NS_PER_S), (long)(time_ns % NS_PER_S)};
}

/* With the lock held. NULL if they do not come in time. */
static char *await_frames(struct stack_worker *worker, uint64_t sample,
                          const struct ring_reader *rings)
{
    char *frames = map_remove(&worker->frames, sample);

    if (frames)
        return frames;
    eventfd_write(worker->nudge, 1);
    for (uint64_t began_ns = clock_ns(CLOCK_MONOTONIC); !frames && !worker->stuck;) {
        struct timespec glance = from_now(GLANCE_NS);

        pthread_cond_timedwait(&worker->progress, &worker->lock, &glance);
        frames = map_remove(&worker->frames, sample);
        worker->stuck = !frames && clock_ns(CLOCK_MONOTONIC) - began_ns >=
                                       (ring_reader_is_behind(rings) ? GLANCE_NS : PATIENCE_NS);
    }
    return frames;
}

static void note_missing(struct stack_worker *worker, struct notes *notes, uint64_t time_ns)
{
    bool came_late = !worker->lent;

    if (!worker->noted[came_late])
        notes_add_notice(notes, time_ns, "some slow calls have no user stack, as %s",
                         came_late ? "reading their program's files took too long"
                                   : "their process had exited or could not be read (another "
                                     "user's needs root)");
    worker->noted[came_late] = true;
}

void stack_worker_fill(struct stack_worker *worker, struct event *event,
                       const struct ring_reader *rings, struct notes *notes)
{
    struct user_stack_event *stack = &event->user_stack;

    free(worker->lent);
    pthread_mutex_lock(&worker->lock);
    worker->lent = await_frames(worker, stack->sample, rings);
    if (!worker->lent)
        map_put(&worker->frames, stack->sample, worker);
    pthread_mutex_unlock(&worker->lock);
    stack->sample = 0;
    stack->frames = blob_of(worker->lent ? worker->lent : "");
    if (stack->cause == STACK_OF_CALL && !stack->frames.size)
        note_missing(worker, notes, event->time_ns);
}

static void free_worker(struct stack_worker *worker)
{
    map_for_each (entry, &worker->frames)
        if (entry->value != worker)
            free(entry->value);
    map_free(&worker->frames);
    resolver_free(worker->resolver);
    ring_buffer__free(worker->samples);
    if (worker->nudge >= 0)
        close(worker->nudge);
    free(worker->lent);
    free(worker);
}

/* Signals must interrupt the main thread's waits, so this thread takes none. */
static int start_thread(struct stack_worker *worker)
{
    sigset_t all;
    sigset_t before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    int failure = pthread_create(&worker->thread, NULL, work, worker);

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return -failure;
}

int stack_worker_start(int samples, struct stack_worker **result, struct error *error)
{
    struct stack_worker *worker = xmalloc(sizeof(*worker));

    *worker = (struct stack_worker){
        .nudge = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .resolver = resolver_new(),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .progress = PTHREAD_COND_INITIALIZER,
    };
    if (worker->nudge >= 0)
        worker->samples = ring_buffer__new(samples, on_sample, worker, NULL);

    int status = worker->samples ? start_thread(worker) : -errno;

    if (status < 0) {
        free_worker(worker);
        return error_set(error, status, "cannot start to read user stacks: %s; leave out --stacks",
                         strerror(-status));
    }
    *result = worker;
    return 0;
}

void stack_worker_stop(struct stack_worker *worker)
{
    struct timespec deadline = from_now(NS_PER_S);

    if (!worker)
        return;
    pthread_mutex_lock(&worker->lock);
    __atomic_store_n(&worker->stopping, true, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&worker->lock);
    eventfd_write(worker->nudge, 1);
    /* One that hangs keeps its memory, and ends with the process. */
    if (pthread_timedjoin_np(worker->thread, NULL, &deadline) == 0)
        free_worker(worker);
}
