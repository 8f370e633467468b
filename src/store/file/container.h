/* Lays out one trace file: its descriptions, the chunks that it is given, and the trailer. */
#pragma once

#include "store/file/spool.h"
#include "store/format/encoder.h"

/* A zeroed one is closed. */
struct container {
    struct spool *spool;
    struct frame *description;
    uint64_t bytes; /* written or waiting */
    uint64_t described_at;
    uint64_t events;
    uint64_t last_ns;
    bool is_folded;
};

/* Borrows `fd`. Close the container also after a failure. */
int container_open(struct container *container, int fd, const struct trace_info *info,
                   struct error *error);

/* Takes the chunk, also on failure. NULL stands for one that there was no memory for. */
int container_put(struct container *container, struct frame *chunk, struct error *error);

/* Puts each chunk that the events fill. The last events stay in the encoder. */
int container_encode(struct container *container, struct encoder *encoder, struct event_batch batch,
                     struct error *error);

/* Puts what the encoder holds, if anything. */
int container_flush(struct container *container, struct encoder *encoder, struct error *error);

/* Queues the trailer. spool_wait() tells whether all was written. */
int container_end(struct container *container, struct error *error);

void container_close(struct container *container);
