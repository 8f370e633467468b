#include "store/file/container.h"

#include <stdlib.h>

#include "base/units.h"
#include "store/format/description.h"

/* A file that has lost its first blocks is readable from the next description on. */
#define DESCRIPTION_INTERVAL_BYTES (4 * MIB)

static int put_frame(struct container *container, struct frame *frame, struct error *error)
{
    if (frame->header.type != FRAME_CHUNK)
        frame->header.first_ns = frame->header.last_ns = container->last_ns;
    frame_seal(frame, container->events, container->is_folded);
    container->bytes += frame_bytes(frame);
    container->events += frame->header.event_count;
    container->last_ns = frame->header.last_ns;
    return spool_put(container->spool, frame, error);
}

static int put_description(struct container *container, struct error *error)
{
    const struct frame *description = container->description;

    container->described_at = container->bytes;
    return put_frame(container, frame_new(&description->header, description->payload), error);
}

int container_open(struct container *container, int fd, const struct trace_info *info,
                   struct error *error)
{
    *container = (struct container){
        .description = description_frame(info),
        .bytes = TRACE_SIGNATURE_BYTES,
        .is_folded = info->is_folded,
    };

    int result = spool_open(fd, &container->spool, error);

    /* Twice, so that one bad byte cannot cost the whole trace. */
    for (int copy = 0; copy < 2 && result == 0; copy++)
        result = put_description(container, error);
    return result;
}

int container_put(struct container *container, struct frame *chunk, struct error *error)
{
    int result = put_frame(container, chunk, error);

    if (result == 0 && container->bytes - container->described_at >= DESCRIPTION_INTERVAL_BYTES)
        result = put_description(container, error);
    return result;
}

int container_flush(struct container *container, struct encoder *encoder, struct error *error)
{
    return encoder_is_empty(encoder) ? 0
                                     : container_put(container, encoder_take_chunk(encoder), error);
}

int container_encode(struct container *container, struct encoder *encoder, struct event_batch batch,
                     struct error *error)
{
    int result = 0;

    while (batch.count && result == 0) {
        encoder_add(encoder, &batch);
        if (batch.count)
            result = container_flush(container, encoder, error);
    }
    return result;
}

int container_end(struct container *container, struct error *error)
{
    return put_frame(container, frame_new(&(struct frame_header){.type = FRAME_TRAILER}, NULL),
                     error);
}

void container_close(struct container *container)
{
    spool_free(container->spool);
    free(container->description);
    *container = (struct container){0};
}
