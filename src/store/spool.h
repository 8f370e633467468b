/* Writes frames to a file from a thread of its own, so that a slow disk does not hold up tracing.
 */
#pragma once

#include "base/error.h"
#include "store/frame.h"

struct spool;

/* Borrows `fd`, and starts it with the signature. At most `limit_bytes` wait to be written. */
int spool_open(int fd, size_t limit_bytes, struct spool **spool, struct error *error);

/* Drops what is waiting. */
void spool_free(struct spool *spool);

/* Takes the frame, also on failure. Blocks while the queue is full. */
int spool_put(struct spool *spool, struct frame *frame, struct error *error);

/* Fails if a write has. */
int spool_check(struct spool *spool, struct error *error);

/* Whether spool_wait() would return at once. */
bool spool_is_idle(struct spool *spool);

/* Waits until all is written. */
int spool_wait(struct spool *spool, struct error *error);

uint64_t spool_written_bytes(struct spool *spool);
