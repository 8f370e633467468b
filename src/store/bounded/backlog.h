/* The latest part of a recording as chunks in memory, and the names given before the first. */
#pragma once

#include "store/bounded/name_table.h"
#include "store/format/encoder.h"

/* A chunk, and the names that it gives. */
struct backlog_chunk {
    struct list_node node;
    struct frame *frame;
    struct name_list names;
};

struct backlog {
    struct trace_info info;
    struct list chunks; /* oldest first */
    size_t bytes;       /* of the chunks */
    uint64_t start_ns;  /* all events since then are here */
    uint64_t end_ns;
    bool carries_names;
    struct name_table *earlier_names;
    struct encoder *encoder;
    struct name_list encoder_names;
};

/* `name_bytes` is zero when no file will start after the first event. */
void backlog_init(struct backlog *backlog, const struct trace_info *info, size_t chunk_bytes,
                  size_t name_bytes);

/* Leaves out EVENT_END: each file gets its own. */
void backlog_add(struct backlog *backlog, struct event_batch batch);

/* Makes a chunk of the events that are not yet in one. */
void backlog_cut(struct backlog *backlog);

void backlog_drop_first(struct backlog *backlog);

void backlog_free(struct backlog *backlog);

/* The chunk after `chunk`, the first for NULL, or NULL after the last. */
static inline struct backlog_chunk *backlog_next(const struct backlog *backlog,
                                                 const struct backlog_chunk *chunk)
{
    struct list_node *node = chunk ? chunk->node.next : backlog->chunks.first;

    return list_item(node, struct backlog_chunk, node);
}
