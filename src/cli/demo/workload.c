#include "cli/demo/workload.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ORDER_BYTES = 4096,
    ORDER_PAUSE_MS = 50,
    QUIET_US = 300000, /* the database has the disk to itself around each burst */
    BURSTS = 3,
    CHUNK_BYTES = 256 * 1024,
    CHUNKS_PER_BURST = 128,
};

static int start_as(const char *name, const char *file)
{
    prctl(PR_SET_NAME, name);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    return open(file, O_WRONLY | O_CREAT | O_APPEND, 0600);
}

static bool run_backup(const char *data)
{
    int fd = start_as(BACKUP_NAME, "backup.tar");

    for (unsigned burst = 0; burst < BURSTS; burst++) {
        usleep(QUIET_US);
        for (unsigned chunk = 0; chunk < CHUNKS_PER_BURST; chunk++)
            if (write(fd, data, CHUNK_BYTES) != CHUNK_BYTES)
                return false;
    }
    usleep(QUIET_US);
    return true;
}

/* Runs until the pipe `backup_done` closes. */
static bool run_database(const char *data, int backup_done)
{
    int fd = start_as(DATABASE_NAME, "orders.db");

    do {
        if (write(fd, data, ORDER_BYTES) != ORDER_BYTES || fsync(fd) != 0)
            return false;
    } while (poll(&(struct pollfd){.fd = backup_done}, 1, ORDER_PAUSE_MS) == 0);
    return true;
}

/* The two are siblings, because selecting a process selects its children too. */
int demo_workload_run(const void *directory)
{
    char data[CHUNK_BYTES] = {0};
    bool succeeded = true;
    int done[2];
    int outcome;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (fchdir(*(const int *)directory) != 0)
        return EXIT_FAILURE;
    closefrom(STDERR_FILENO + 1);
    if (pipe(done) != 0)
        return EXIT_FAILURE;

    pid_t backup = fork();

    if (backup == 0)
        _exit(!run_backup(data));
    close(done[1]);

    pid_t database = fork();

    if (database == 0)
        _exit(!run_database(data, done[0]));
    while (wait(&outcome) > 0)
        succeeded &= outcome == 0;
    return backup > 0 && database > 0 && succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
