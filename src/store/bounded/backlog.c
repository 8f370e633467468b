#include "store/bounded/backlog.h"

bool backlog_init(struct backlog *backlog, const struct trace_info *info, size_t chunk_bytes,
                  size_t name_bytes)
{
    *backlog = (struct backlog){
        .info = *info,
        .earlier_names = name_table_new(name_bytes),
        .encoder = encoder_new(chunk_bytes),
    };
    return backlog->earlier_names && backlog->encoder;
}

static size_t span_bytes(const struct backlog_chunk *span)
{
    return frame_bytes(span->chunk) + span->names.bytes;
}

bool backlog_cut(struct backlog *backlog)
{
    if (encoder_is_empty(backlog->encoder))
        return true;

    struct frame *chunk = encoder_take_chunk(backlog->encoder);
    struct backlog_chunk *span = chunk ? malloc(sizeof(*span)) : NULL;

    if (!span) {
        free(chunk);
        return false;
    }
    *span = (struct backlog_chunk){.chunk = chunk, .names = backlog->encoder_names};
    backlog->encoder_names = (struct name_list){0};
    list_append(&backlog->spans, &span->node);
    backlog->bytes += span_bytes(span);
    return true;
}

bool backlog_add(struct backlog *backlog, struct event_batch batch)
{
    if (!batch.count)
        return true;
    backlog->end_ns = batch.events[batch.count - 1].time_ns;
    batch.count -= batch.events[batch.count - 1].kind == EVENT_END;
    while (batch.count) {
        struct event_batch taken = batch;

        if (!encoder_add(backlog->encoder, &batch))
            return false;
        taken.count -= batch.count;
        if (!name_table_scan(backlog->earlier_names, &taken, &backlog->encoder_names))
            return false;
        if (batch.count && !backlog_cut(backlog))
            return false;
    }
    return true;
}

static void span_free(struct backlog_chunk *span)
{
    name_list_free(&span->names);
    free(span->chunk);
    free(span);
}

bool backlog_drop_first(struct backlog *backlog)
{
    struct backlog_chunk *span = backlog_next(backlog, NULL);

    list_remove(&backlog->spans, &span->node);
    backlog->bytes -= span_bytes(span);
    backlog->start_ns = span->chunk->header.last_ns;

    bool adopted = name_table_adopt(backlog->earlier_names, &span->names);

    span_free(span);
    return adopted;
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
