/*
 * bench-operations NAME COUNT FILE|COMMAND...: repeats one operation in a one-CPU guest whose clock
 * counts instructions. Prints what each took of the whole machine, and how often it slept.
 *
 * Idle time would hide work done while the operation sleeps. So a process of the lowest priority
 * takes up all spare time, and counts it.
 */
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/macros.h"
#include "base/units.h"

enum {
    BLOCK_BYTES = 4096,
    SPAN_BLOCKS = 131072,
    WARM_UP_ROUNDS = 200,
    CALIBRATION_LAPS = 2000,
    CALIBRATION_TRIES = 10,
    NAP_NS = 20000,
    SETTLE_US = 600000, /* a tracer has written out what it holds by then */
};

struct subject {
    int fd;
    int echo_fd;
    void *block;
    char **arguments;
};

struct race {
    uint64_t laps;
    uint64_t last_lap;
};

struct operation {
    const char *name;
    void (*prepare)(struct subject *subject);
    bool (*run)(const struct subject *subject);
};

/* Zero in the child, which ends with its parent. */
static pid_t fork_helper(void)
{
    pid_t child = fork();

    if (child < 0 || (child == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) < 0))
        err(1, "fork");
    return child;
}

static void open_direct(struct subject *subject)
{
    if ((subject->fd = open(subject->arguments[0], O_RDONLY | O_DIRECT)) < 0)
        err(1, "%s", subject->arguments[0]);
}

static void open_cached(struct subject *subject)
{
    if ((subject->fd = memfd_create("cached", 0)) < 0 ||
        write(subject->fd, subject->block, BLOCK_BYTES) != BLOCK_BYTES)
        err(1, "memfd");
}

static void start_echo(struct subject *subject)
{
    int there[2], back[2];
    char byte;

    if (pipe(there) < 0 || pipe(back) < 0)
        err(1, "pipe");
    if (fork_helper() == 0) {
        while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
            ;
        _exit(1);
    }
    subject->fd = there[1];
    subject->echo_fd = back[0];
}

static bool read_anywhere(const struct subject *subject)
{
    off_t offset = random() % SPAN_BLOCKS * BLOCK_BYTES;

    return pread(subject->fd, subject->block, BLOCK_BYTES, offset) == BLOCK_BYTES;
}

static bool read_start(const struct subject *subject)
{
    return pread(subject->fd, subject->block, BLOCK_BYTES, 0) == BLOCK_BYTES;
}

static bool ask_parent(const struct subject *subject UNUSED)
{
    return getppid() > 0;
}

static bool nap(const struct subject *subject UNUSED)
{
    return nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL) == 0;
}

static bool echo(const struct subject *subject)
{
    return write(subject->fd, subject->block, 1) == 1 &&
           read(subject->echo_fd, subject->block, 1) == 1;
}

static bool run_command(const struct subject *subject)
{
    pid_t child;
    int status;

    return posix_spawn(&child, subject->arguments[0], NULL, NULL, subject->arguments, environ) ==
               0 &&
           waitpid(child, &status, 0) == child && status == 0;
}

static const struct operation operations[] = {
    {"direct-read", open_direct, read_anywhere},
    {"cached-read", open_cached, read_start},
    {"getppid", NULL, ask_parent},
    {"nanosleep", NULL, nap},
    {"pipe-echo", start_echo, echo},
    {"command", NULL, run_command},
};

/* A lap is mostly instructions that cost an emulator nothing. Both callers run this one copy. */
static __attribute__((noinline)) void spin(volatile struct race *race)
{
    while (race->laps++ != race->last_lap)
        __asm__ volatile(".rept 250; nop; .endr");
}

/* The quickest try is one that no interrupt lengthened. The division drops the clock's own cost. */
static uint64_t instructions_per_lap(void)
{
    uint64_t least_ns = UINT64_MAX;

    for (int attempt = 0; attempt < CALIBRATION_TRIES; attempt++) {
        struct race race = {.last_lap = CALIBRATION_LAPS};
        uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);

        spin(&race);

        uint64_t took_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;

        least_ns = MIN(least_ns, took_ns);
    }
    return least_ns / CALIBRATION_LAPS;
}

static const volatile uint64_t *start_spinner(void)
{
    struct race *race =
        mmap(NULL, sizeof(*race), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (race == MAP_FAILED)
        err(1, "mmap");
    race->last_lap = UINT64_MAX;

    pid_t spinner = fork_helper();

    if (spinner == 0)
        spin(race);
    if (sched_setscheduler(spinner, SCHED_IDLE, &(struct sched_param){0}) < 0)
        err(1, "SCHED_IDLE");
    return &race->laps;
}

static void repeat(const struct operation *operation, const struct subject *subject, long count)
{
    for (long round = 0; round < count; round++)
        if (!operation->run(subject))
            err(1, "%s", operation->name);
}

static long sleeps_so_far(void)
{
    struct rusage usage;

    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw;
}

int main(int argc, char **argv)
{
    const struct operation *operation = NULL;
    long count = argc > 3 ? strtol(argv[2], NULL, 10) : 0;

    for (size_t i = 0; count > 0 && i < ARRAY_SIZE(operations); i++)
        if (strcmp(argv[1], operations[i].name) == 0)
            operation = &operations[i];
    if (!operation)
        errx(2, "usage: bench-operations NAME COUNT FILE|COMMAND...");

    _Alignas(BLOCK_BYTES) char block[BLOCK_BYTES] = {0};
    struct subject subject = {.block = block, .arguments = argv + 3};
    uint64_t lap_instructions = instructions_per_lap();
    const volatile uint64_t *laps = start_spinner();

    if (operation->prepare)
        operation->prepare(&subject);
    repeat(operation, &subject, MIN(WARM_UP_ROUNDS, count - 1));
    usleep(SETTLE_US);

    long sleeps = sleeps_so_far();
    uint64_t first_lap = *laps;
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);

    repeat(operation, &subject, count);
    sleeps = sleeps_so_far() - sleeps;
    usleep(SETTLE_US);

    uint64_t busy = clock_ns(CLOCK_MONOTONIC) - start_ns - (*laps - first_lap) * lap_instructions;

    printf("%.1f %.3f\n", (double)busy / (double)count, (double)sleeps / (double)count);
    return 0;
}
