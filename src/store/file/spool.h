/* Writes frames to a file from a thread of its own, so that a slow disk does not hold up tracing.
 */
#pragma once

#include "base/error.h"
#include "store/format/frame.h"

enum {
    SPOOL_LIMIT_BYTES = 8 << 20 /* with more than this waiting, spool_put() blocks */
};

struct spool;

/* Borrows `fd`, and starts it with the signature. */
int spool_open(int fd, struct spool **spool, struct error *error);

/* Drops what is waiting. */
void spool_free(struct spool *spool);

/* Takes the frame, also on failure. */
int spool_put(struct spool *spool, struct frame *frame, struct error *error);

/* Fails if a write has. */
int spool_check(struct spool *spool, struct error *error);

/* What is waiting to be written: nothing, after a failure. */
size_t spool_queued_bytes(struct spool *spool);

/* Waits until all is written. */
int spool_wait(struct spool *spool, struct error *error);

uint64_t spool_written_bytes(struct spool *spool);
