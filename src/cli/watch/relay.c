#include "cli/watch/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/memory.h"

enum {
    PIPE_BYTES = 1 << 20,
    PATIENCE_S = 2,
};

struct relay {
    struct writer *writer;
    struct writer file;
    int ends[2];
    int room_bytes;
    pthread_t thread;
};

/* After a failure, the closed pipe fails the next write too. */
static void *pass_on(void *context)
{
    struct relay *relay = context;
    struct writer *file = &relay->file;
    ssize_t size;

    while (!file->error && (size = read(relay->ends[0], file->buffer, sizeof(file->buffer))) > 0) {
        file->next = file->buffer + size;
        writer_flush(file);
    }
    close(relay->ends[0]);
    return NULL;
}

int relay_open(struct writer *writer, struct relay **opened, struct error *error)
{
    struct relay *relay = xcalloc(1, sizeof(*relay));
    int code = pipe2(relay->ends, O_CLOEXEC) ? errno : 0;

    relay->writer = writer;
    writer_init(&relay->file, writer->fd);
    if (!code && (code = pthread_create(&relay->thread, NULL, pass_on, relay))) {
        close(relay->ends[0]);
        close(relay->ends[1]);
    }
    if (code) {
        free(relay);
        return error_set(error, -code, "cannot start a thread for the output: %s", strerror(code));
    }
    fcntl(relay->ends[1], F_SETPIPE_SZ, PIPE_BYTES);
    /* Its pages may be only half full. */
    relay->room_bytes = fcntl(relay->ends[1], F_GETPIPE_SZ) / 4;
    writer_flush(writer);
    writer->fd = relay->ends[1];
    *opened = relay;
    return 0;
}

bool relay_has_room(const struct relay *relay)
{
    int waiting = 0;

    ioctl(relay->ends[1], FIONREAD, &waiting);
    return waiting < relay->room_bytes;
}

void relay_close(struct relay *relay)
{
    struct timespec deadline;

    if (!relay)
        return;
    writer_flush(relay->writer);
    close(relay->ends[1]);
    relay->writer->fd = relay->file.fd;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += PATIENCE_S;
    /* A thread that hangs keeps its memory. */
    if (pthread_timedjoin_np(relay->thread, NULL, &deadline))
        return;
    if (relay->file.error)
        relay->writer->error = relay->file.error;
    free(relay);
}
