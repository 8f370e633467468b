/* Steps that shape the process itself, or keep it in step with others. */
#include "timing.h"
#include "verbs.h"

#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define AWAIT_POLL_US 2000

void process_name(struct step *step)
{
    if (prctl(PR_SET_NAME, step_word(step, 0)) < 0)
        err(1, "prctl");
}

void process_cgroup(struct step *step)
{
    char path[PATH_MAX];
    int fd;

    snprintf(path, sizeof(path), "%s/cgroup.procs", step_word(step, 0));
    fd = open(path, O_WRONLY);
    if (fd < 0 || write(fd, "0", 1) != 1)
        err(1, "%s", path);
    close(fd);
}

void process_pin(struct step *step)
{
    size_t cpu = (size_t)step_number(step, "cpu", 0);
    cpu_set_t cpus;

    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    if (sched_setaffinity(0, sizeof(cpus), &cpus) < 0)
        err(1, "sched_setaffinity");
}

void process_realtime(struct step *step)
{
    const struct sched_param lowest = {.sched_priority = 1};

    if (sched_setscheduler(0, SCHED_FIFO, &lowest) < 0)
        err(1, "%s", step->verb);
}

void process_fork(struct step *step)
{
    pid_t child = fork();
    int status;

    if (child == 0)
        return;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        err(1, "%s", step->verb);
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 1);
}

void process_spin(struct step *step)
{
    int64_t duration = step_number(step, "ms", 0) * NS_PER_MS;
    struct timing timing = timing_start("spin", 0, 0);

    while (timing_now() - timing.start_ns < duration)
        continue;
    timing_finish(&timing, 0);
}

void process_sleep(struct step *step)
{
    usleep((useconds_t)step_number(step, "ms", 0) * 1000);
}

void process_say(struct step *step)
{
    fprintf(stderr, "%s\n", step_word(step, 0));
}

void process_post(struct step *step)
{
    const char *path = step_word(step, 0);
    int fd = creat(path, 0644);

    if (fd < 0)
        err(1, "%s", path);
    close(fd);
}

void process_await(struct step *step)
{
    const char *path = step_word(step, 0);

    while (access(path, F_OK) < 0)
        usleep(AWAIT_POLL_US);
}

void process_access(struct step *step)
{
    const char *path = step_word(step, 0);

    if (access(path, F_OK) == 0)
        errx(1, "%s exists", path);
}

void process_getppid(struct step *step)
{
    for (int64_t left = step_number(step, "count", 1); left > 0; left--)
        getppid();
}

void process_touch(struct step *step)
{
    size_t size = (size_t)step_number(step, "size", 0);
    size_t page = (size_t)getpagesize();
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct timing timing = timing_start("touch", (int64_t)memory, (int64_t)size);

    if (memory == MAP_FAILED)
        err(1, "%s", step->verb);
    madvise(memory, size, MADV_NOHUGEPAGE);
    for (int64_t left = step_number(step, "passes", 1); left > 0; left--)
        for (size_t at = 0; at < size; at += page)
            memset(memory + at, (int)left, sizeof(long));
    timing_finish(&timing, 0);
}
