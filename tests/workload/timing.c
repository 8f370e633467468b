#include "timing.h"

#include <err.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define MAX_CALLS 65536

struct finished_call {
    struct timing timing;
    int64_t total_ns;
    int64_t result;
    pid_t tid;
};

static struct finished_call calls[MAX_CALLS];
static atomic_size_t call_count;

int64_t timing_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 * NS_PER_MS + now.tv_nsec;
}

struct timing timing_start(const char *call, int64_t offset, int64_t bytes)
{
    return (struct timing){call, offset, bytes, timing_now()};
}

void timing_finish(const struct timing *timing, int64_t result)
{
    int64_t total_ns = timing_now() - timing->start_ns;
    size_t index = atomic_fetch_add(&call_count, 1);

    if (index >= MAX_CALLS)
        errx(1, "more than %d calls: add `quiet` to the step", MAX_CALLS);
    calls[index] = (struct finished_call){*timing, total_ns, result, gettid()};
}

void timing_finish_or_exit(const struct timing *timing, int64_t result)
{
    if (result < 0)
        err(1, "%s", timing->call);
    timing_finish(timing, result);
}

void timing_print(void)
{
    pid_t pid = getpid();

    for (size_t i = 0; i < call_count; i++) {
        const struct finished_call *call = &calls[i];

        printf("{\"call\":\"%s\",\"pid\":%d,\"tid\":%d,\"offset\":%" PRId64 ",\"bytes\":%" PRId64
               ",\"result\":%" PRId64 ",\"start_ns\":%" PRId64 ",\"total_ns\":%" PRId64 "}\n",
               call->timing.call, pid, call->tid, call->timing.offset, call->timing.bytes,
               call->result, call->timing.start_ns, call->total_ns);
    }
}
