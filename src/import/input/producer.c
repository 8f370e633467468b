#include "import/input/producer.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int producer_start(bool (*produce)(void *context, int fd), void *context, pid_t *child,
                   struct error *error)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_set(error, -errno, "cannot make a pipe: %s", strerror(errno));
    *child = fork();
    if (*child == 0) {
        close(ends[0]);
        _exit(produce(context, ends[1]) ? 0 : 1);
    }

    int status = ends[0];

    if (*child < 0) {
        status = error_set(error, -errno, "cannot start a process: %s", strerror(errno));
        close(ends[0]);
    }
    close(ends[1]);
    return status;
}

bool producer_wait(pid_t child)
{
    int status = 0;

    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        ;
    return status == 0;
}

void producer_stop(pid_t child)
{
    kill(child, SIGKILL);
    producer_wait(child);
}
