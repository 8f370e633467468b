#include "store/bounded/backlog.h"

void backlog_init(struct backlog *backlog, const struct trace_info *info, size_t chunk_bytes,
                  size_t name_bytes)
{
    *backlog = (struct backlog){
        .info = *info,
        .earlier_names = name_table_new(name_bytes),
        .encoder = encoder_new(chunk_bytes),
    };
}

static size_t span_bytes(const struct backlog_chunk *span)
{
    return frame_bytes(span->chunk) + span->names.bytes;
}

void backlog_cut(struct backlog *backlog)
{
    if (encoder_is_empty(backlog->encoder))
        return;

    struct frame *chunk = encoder_take_chunk(backlog->encoder);
    struct backlog_chunk *span = xmalloc(sizeof(*span));

    *span = (struct backlog_chunk){.chunk = chunk, .names = backlog->encoder_names};
    backlog->encoder_names = (struct name_list){0};
    list_append(&backlog->spans, &span->node);
    backlog->bytes += span_bytes(span);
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
        name_table_scan(backlog->earlier_names, &taken, &backlog->encoder_names);
        if (batch.count)
            backlog_cut(backlog);
    }
}

static void span_free(struct backlog_chunk *span)
{
    name_list_free(&span->names);
    free(span->chunk);
    free(span);
}

void backlog_drop_first(struct backlog *backlog)
{
    struct backlog_chunk *span = backlog_next(backlog, NULL);

    list_remove(&backlog->spans, &span->node);
    backlog->bytes -= span_bytes(span);
    backlog->start_ns = span->chunk->header.last_ns;
    name_table_adopt(backlog->earlier_names, &span->names);
    span_free(span);
}

void backlog_free(struct backlog *backlog)
{
    for (struct backlog_chunk *span = backlog_next(backlog, NULL), *next; span; span = next) {
        next = backlog_next(backlog, span);
        span_free(span);
    }
    name_list_free(&backlog->encoder_names);
    name_table_free(backlog->earlier_names);
    encoder_free(backlog->encoder);
}
