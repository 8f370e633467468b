#include "import/native.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "import/input/producer.h"

struct native_source {
    struct source source;
    struct source *reader;
    struct stream *stream;
    int decoded_fd; /* a pipe from the child that decompresses, or -1 */
    pid_t child;
};

static int native_read(struct source *source, struct event_batch *batch, struct error *error)
{
    struct source *reader = CONTAINER_OF(source, struct native_source, source)->reader;

    return reader->read(reader, batch, error);
}

static double native_progress(const struct source *source)
{
    const struct source *reader = CONTAINER_OF(source, struct native_source, source)->reader;

    return reader->progress(reader);
}

static void native_close(struct source *source)
{
    struct native_source *opened = CONTAINER_OF(source, struct native_source, source);

    source_close(opened->reader);
    if (opened->decoded_fd >= 0) {
        close(opened->decoded_fd);
        producer_stop(opened->child);
    }
    stream_close(opened->stream);
    free(opened);
}

/* If this fails the file ends early, which its reader reports. */
static bool decompress(void *stream, int fd)
{
    struct error ignored;

    return stream_copy(stream, fd, &ignored) == 0;
}

static int open_reader(struct native_source *opened, const struct native_format *native,
                       struct error *error)
{
    struct stream *stream = opened->stream;

    if (!stream->decoder)
        return native->open(stream->fd, stream->next, stream_available(stream), &opened->reader,
                            error);
    opened->decoded_fd = producer_start(decompress, stream, &opened->child, error);
    if (opened->decoded_fd < 0)
        return opened->decoded_fd;
    return native->open(opened->decoded_fd, NULL, 0, &opened->reader, error);
}

int native_open(struct stream *stream, const struct native_format *native, struct source **source,
                struct error *error)
{
    struct native_source *opened = xmalloc(sizeof(*opened));

    *opened = (struct native_source){.stream = stream, .decoded_fd = -1};

    int status = open_reader(opened, native, error);

    if (status < 0) {
        opened->reader = NULL;
        native_close(&opened->source);
        return status;
    }
    opened->source =
        (struct source){opened->reader->info, native_read,
                        opened->reader->progress ? native_progress : NULL, native_close};
    *source = &opened->source;
    return 0;
}
