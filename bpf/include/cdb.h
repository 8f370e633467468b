/* Sending a SCSI command's CDB. Neither its data nor its buffer is ever read. */
#pragma once

#include "bpf/include/ring.h"

/* `words` are the CDB's bytes as they lie in memory. What follows them there is left out. */
static __always_inline u64 cdb_word(const u64 *words, u32 index, u32 length)
{
    if (length <= 8 * index)
        return 0;

    u64 word = __builtin_bswap64(words[index]);
    u32 left = length - 8 * index;

    return left < 8 ? word & ~(~0ULL >> 8 * left) : word;
}

static __always_inline void send_cdb(struct ring *ring, enum event_kind kind, u64 request,
                                     const u64 *words, u32 length)
{
    struct event *event = event_begin(ring, kind, 0);

    if (!event)
        return;
    event->cdb.request = request;
    event->cdb.length = length < sizeof(event->cdb.words) ? length : sizeof(event->cdb.words);
#pragma unroll
    for (u32 i = 0; i < CDB_WORDS; i++)
        event->cdb.words[i] = cdb_word(words, i, length);
    event_commit(event, kind);
}

/* A driver's own state of a command follows the block layer's. */
static __always_inline u64 driver_state_of(u64 request)
{
    return request + bpf_core_type_size(struct request);
}
