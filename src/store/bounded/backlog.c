#include "store/bounded/backlog.h"

void backlog_init(struct backlog *backlog, const struct trace_info *info, size_t chunk_bytes,
                  size_t name_bytes)
{
    *backlog = (struct backlog){
        .info = *info,
        .carries_names = name_bytes > 0,
        .earlier_names = name_table_new(name_bytes),
        .encoder = encoder_new(chunk_bytes),
    };
}

static size_t chunk_bytes_of(const struct backlog_chunk *chunk)
{
    return frame_bytes(chunk->frame) + chunk->names.bytes;
}

void backlog_cut(struct backlog *backlog)
{
    if (encoder_is_empty(backlog->encoder))
        return;

    struct frame *frame = encoder_take_chunk(backlog->encoder);
    struct backlog_chunk *chunk = xmalloc(sizeof(*chunk));

    *chunk = (struct backlog_chunk){.frame = frame, .names = backlog->encoder_names};
    backlog->encoder_names = (struct name_list){0};
    list_append(&backlog->chunks, &chunk->node);
    backlog->bytes += chunk_bytes_of(chunk);
}

void backlog_add(struct backlog *backlog, struct event_batch batch)
{
    if (!batch.count)
        return;
    backlog->end_ns = batch.events[batch.count - 1].time_ns;
    batch.count -= batch.events[batch.count - 1].kind == EVENT_END;
    while (batch.count) {
        struct event_batch taken = batch;

        encoder_add(backlog->encoder, &batch);
        taken.count -= batch.count;
        if (backlog->carries_names)
            name_table_scan(backlog->earlier_names, &taken, &backlog->encoder_names);
        if (batch.count)
            backlog_cut(backlog);
    }
}

static void chunk_free(struct backlog_chunk *chunk)
{
    name_list_free(&chunk->names);
    free(chunk->frame);
    free(chunk);
}

void backlog_drop_first(struct backlog *backlog)
{
    struct backlog_chunk *chunk = backlog_next(backlog, NULL);

    list_remove(&backlog->chunks, &chunk->node);
    backlog->bytes -= chunk_bytes_of(chunk);
    backlog->start_ns = chunk->frame->header.last_ns;
    name_table_adopt(backlog->earlier_names, &chunk->names);
    chunk_free(chunk);
}

void backlog_free(struct backlog *backlog)
{
    for (struct backlog_chunk *chunk = backlog_next(backlog, NULL), *next; chunk; chunk = next) {
        next = backlog_next(backlog, chunk);
        chunk_free(chunk);
    }
    name_list_free(&backlog->encoder_names);
    name_table_free(backlog->earlier_names);
    encoder_free(backlog->encoder);
}
