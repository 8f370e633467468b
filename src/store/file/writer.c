#include "store/file/writer.h"

#include <stdlib.h>

#include "base/memory.h"
#include "store/file/container.h"

struct trace_writer {
    struct encoder *encoder;
    struct container container;
};

int trace_writer_open(int fd, const struct trace_info *info, struct trace_writer **opened,
                      struct error *error)
{
    struct trace_writer *writer = xcalloc(1, sizeof(*writer));

    writer->encoder = encoder_new(CHUNK_DEFAULT_BYTES);

    int result = container_open(&writer->container, fd, info, error);

    if (result < 0)
        trace_writer_free(writer);
    else
        *opened = writer;
    return result;
}

int trace_writer_append(struct trace_writer *writer, const struct event_batch *batch,
                        struct error *error)
{
    return container_encode(&writer->container, writer->encoder, *batch, error);
}

int trace_writer_tick(struct trace_writer *writer, struct error *error)
{
    if (encoder_is_overdue(writer->encoder))
        return container_flush(&writer->container, writer->encoder, error);
    return spool_check(writer->container.spool, error);
}

int trace_writer_finish(struct trace_writer *writer, struct error *error)
{
    int result = container_flush(&writer->container, writer->encoder, error);

    if (result == 0)
        result = container_end(&writer->container, error);
    return result < 0 ? result : spool_wait(writer->container.spool, error);
}

uint64_t trace_writer_bytes(const struct trace_writer *writer)
{
    return spool_written_bytes(writer->container.spool);
}

void trace_writer_free(struct trace_writer *writer)
{
    if (!writer)
        return;
    container_close(&writer->container);
    encoder_free(writer->encoder);
    free(writer);
}
