/* Steps in which processes wait for each other. */
#include "timing.h"
#include "verbs.h"

#include <err.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum medium {
    PIPE,
    UNIX_SOCKET,
    TCP,
    FUTEX,
    MESSAGE,
    SEMAPHORE,
    MEDIUM_COUNT
};

/* Carries a signal one way. */
struct line {
    enum medium medium;
    int fds[2]; /* read, write */
    int id;
    atomic_int *word;
};

struct message {
    long type;
    char byte;
};

static long must(long result, const char *what)
{
    if (result < 0)
        err(1, "%s", what);
    return result;
}

static void connect_over_loopback(int fds[2])
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *generic = (struct sockaddr *)&address;
    socklen_t size = sizeof(address);
    int listener = (int)must(socket(AF_INET, SOCK_STREAM, 0), "socket");

    must(bind(listener, generic, size), "bind");
    must(listen(listener, 1), "listen");
    must(getsockname(listener, generic, &size), "getsockname");
    fds[1] = (int)must(socket(AF_INET, SOCK_STREAM, 0), "socket");
    must(connect(fds[1], generic, size), "connect");
    fds[0] = (int)must(accept(listener, NULL, NULL), "accept");
    close(listener);
}

static struct line line_open(enum medium medium)
{
    struct line line = {medium};

    if (medium == PIPE)
        must(pipe(line.fds), "pipe");
    else if (medium == UNIX_SOCKET)
        must(socketpair(AF_UNIX, SOCK_STREAM, 0, line.fds), "socketpair");
    else if (medium == TCP)
        connect_over_loopback(line.fds);
    else if (medium == MESSAGE)
        line.id = (int)must(msgget(IPC_PRIVATE, 0600), "msgget");
    else if (medium == SEMAPHORE)
        line.id = (int)must(semget(IPC_PRIVATE, 1, 0600), "semget");
    else
        line.word = mmap(NULL, sizeof(*line.word), PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (line.word == MAP_FAILED)
        err(1, "mmap");
    return line;
}

static void line_send(const struct line *line)
{
    if (line->medium == FUTEX) {
        *line->word = 1;
        must(syscall(SYS_futex, line->word, FUTEX_WAKE, 1), "futex");
    } else if (line->medium == MESSAGE) {
        must(msgsnd(line->id, &(struct message){1}, 1, 0), "msgsnd");
    } else if (line->medium == SEMAPHORE) {
        must(semop(line->id, &(struct sembuf){.sem_op = 1}, 1), "semop");
    } else {
        must(write(line->fds[1], "", 1), "write");
    }
}

/* A line is used once, so its receiver removes it. */
static void line_receive(const struct line *line)
{
    struct message message;

    if (line->medium == FUTEX) {
        while (!*line->word)
            syscall(SYS_futex, line->word, FUTEX_WAIT, 0, NULL);
    } else if (line->medium == MESSAGE) {
        must(msgrcv(line->id, &message, 1, 0, 0), "msgrcv");
        msgctl(line->id, IPC_RMID, NULL);
    } else if (line->medium == SEMAPHORE) {
        must(semop(line->id, &(struct sembuf){.sem_op = -1}, 1), "semop");
        semctl(line->id, 0, IPC_RMID);
    } else {
        must(read(line->fds[0], &message.byte, 1), "read");
    }
}

static enum medium find_medium(const char *name)
{
    static const char *const names[] = {"pipe", "unix", "tcp", "futex", "message", "semaphore"};

    for (enum medium medium = 0; medium < MEDIUM_COUNT; medium++)
        if (strcmp(names[medium], name) == 0)
            return medium;
    errx(2, "unknown medium %s", name);
}

/* True in the child, once `request` has come. */
static bool fork_to_serve(const char *name, const struct line *request)
{
    if (must(fork(), "fork"))
        return false;
    prctl(PR_SET_NAME, name);
    line_receive(request);
    return true;
}

void peers_chain(struct step *step)
{
    enum medium medium = find_medium(step_word(step, 0));
    struct line to_proxy = line_open(medium), from_proxy = line_open(medium);
    struct line to_server = line_open(medium), from_server = line_open(medium);
    static const char block[4096];

    if (fork_to_serve("server", &to_server)) {
        must(write(step->fd, block, sizeof(block)), "write");
        must(fsync(step->fd), "fsync");
        line_send(&from_server);
        _exit(0);
    }
    if (fork_to_serve("proxy", &to_proxy)) {
        line_send(&to_server);
        line_receive(&from_server);
        line_send(&from_proxy);
        _exit(0);
    }
    line_send(&to_proxy);

    struct timing timing = timing_start("reply", 0, 0);

    line_receive(&from_proxy);
    timing_finish(&timing, 0);
    while (wait(NULL) > 0)
        continue;
}

struct deadlock {
    pthread_mutex_t locks[2];
    pthread_barrier_t both_hold_one;
};

static void lock_both(struct deadlock *deadlock, int first)
{
    pthread_mutex_lock(&deadlock->locks[first]);
    pthread_barrier_wait(&deadlock->both_hold_one);
    if (!first)
        fputs("ready\n", stderr);
    pthread_mutex_lock(&deadlock->locks[!first]);
}

static void *lock_in_reverse(void *deadlock)
{
    lock_both(deadlock, 1);
    return NULL;
}

void peers_deadlock(struct step *step)
{
    struct deadlock deadlock = {{PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER}};
    pthread_t other;

    if (pthread_barrier_init(&deadlock.both_hold_one, NULL, 2) ||
        pthread_create(&other, NULL, lock_in_reverse, &deadlock))
        errx(1, "%s: cannot start a thread", step->verb);
    lock_both(&deadlock, 0);
}
