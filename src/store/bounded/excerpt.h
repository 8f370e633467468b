/* A trace file that begins where a backlog does, with its own time zero and all its names. */
#pragma once

#include "store/bounded/backlog.h"
#include "store/bounded/series.h"
#include "store/file/container.h"

enum {
    /* More than a repeated description, an end event and a trailer take. */
    EXCERPT_ENDING_BYTES = 32 << 10,
    CARRIED_NAME_BYTES = 8 << 20,
};

/* A zeroed one is closed. Close it also after a failure. */
struct excerpt {
    struct container container;
    struct encoder *encoder;
    const struct trace_series *series;
    uint64_t origin_ns; /* its time zero, in the recording */
};

/* `notice` tells the file's reader what it is; it may be NULL. */
int excerpt_open(struct excerpt *excerpt, const struct trace_series *series,
                 const struct backlog *backlog, const char *notice, struct error *error);

/* Copies the chunk. */
int excerpt_put(struct excerpt *excerpt, const struct backlog_chunk *chunk, struct error *error);

/* Queues the end, which is at `end_ns` or at the last event. */
int excerpt_end(struct excerpt *excerpt, uint64_t end_ns, struct error *error);

/* After the end: waits until all is written, tells the series, and closes. */
int excerpt_finish(struct excerpt *excerpt, struct error *error);

void excerpt_close(struct excerpt *excerpt);

static inline bool excerpt_is_open(const struct excerpt *excerpt)
{
    return excerpt->encoder;
}
