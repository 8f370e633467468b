/* What an I/O counts as, wherever I/Os are counted. */
#pragma once

#include <errno.h>

#include "model/activity.h"

/* Programs and filesystems find out what a device can do by trying it, which is no failure. */
static inline bool io_has_failed(const struct io *io)
{
    return io->error && io->op != OP_PASSTHROUGH && io->error != -EOPNOTSUPP;
}

/*
 * The bio that asks for a flush, if it is an I/O of its own: its device has no requests, or it
 * never got to one. It may carry data as well, as a journal's commit on md does.
 */
static inline const struct bio *io_flush_bio(const struct io *io)
{
    const struct bio *bio = io->bio_count == 1 ? io->bios[0] : NULL;

    if (!bio || !(bio->op == OP_FLUSH || (bio->flags & BLOCK_PREFLUSH)) || bio->io ||
        bio->id != io->id || bio->flushes[0].io_id)
        return NULL;
    return bio->is_piece && bio->bytes ? NULL : bio;
}

/* Whether `flushes` lists it. */
static inline bool io_flushes_cache(const struct io *io)
{
    return io->op == OP_FLUSH || io_flush_bio(io);
}
