#include "store/bounded/rotation.h"

#include "base/memory.h"
#include "store/bounded/excerpt.h"

struct rotation {
    struct rotation_options options;
    struct backlog backlog; /* holds a chunk only until it is known which file has room for it */
    struct excerpt file;
};

int rotation_open(const struct trace_info *info, const struct rotation_options *options,
                  struct rotation **opened, struct error *error)
{
    struct rotation *rotation = xcalloc(1, sizeof(*rotation));

    rotation->options = *options;
    /* A new file always has room for its names and a chunk. */
    backlog_init(&rotation->backlog, info, options->file_bytes / 8,
                 options->one_file ? 0 : MIN(options->file_bytes / 2, CARRIED_NAME_BYTES));

    int result =
        excerpt_open(&rotation->file, &rotation->options.series, &rotation->backlog, NULL, error);

    if (result < 0)
        rotation_free(rotation);
    else
        *opened = rotation;
    return result;
}

bool rotation_is_full(const struct rotation *rotation)
{
    return !excerpt_is_open(&rotation->file);
}

static int finish_file(struct rotation *rotation, uint64_t end_ns, struct error *error)
{
    int result = excerpt_end(&rotation->file, end_ns, error);

    return result < 0 ? result : excerpt_finish(&rotation->file, error);
}

static int find_room(struct rotation *rotation, const struct backlog_chunk *chunk,
                     struct error *error)
{
    uint64_t needed = frame_bytes(chunk->frame) + EXCERPT_ENDING_BYTES;

    if (rotation->file.container.bytes + needed <= rotation->options.file_bytes)
        return 0;

    int result = finish_file(rotation, 0, error);

    if (result < 0 || rotation->options.one_file)
        return result;
    return excerpt_open(&rotation->file, &rotation->options.series, &rotation->backlog,
                        "this file continues a recording: what was under way at its start is "
                        "only partly in it",
                        error);
}

static int write_backlog(struct rotation *rotation, struct error *error)
{
    const struct backlog_chunk *chunk;
    int result = 0;

    while (result == 0 && (chunk = backlog_next(&rotation->backlog, NULL))) {
        result = find_room(rotation, chunk, error);
        if (result < 0 || rotation_is_full(rotation))
            break;
        result = excerpt_put(&rotation->file, chunk, error);
        if (result == 0)
            backlog_drop_first(&rotation->backlog);
    }
    return result;
}

static int flush(struct rotation *rotation, struct error *error)
{
    backlog_cut(&rotation->backlog);
    return write_backlog(rotation, error);
}

int rotation_append(struct rotation *rotation, const struct event_batch *batch, struct error *error)
{
    if (rotation_is_full(rotation))
        return 0;
    backlog_add(&rotation->backlog, *batch);
    return write_backlog(rotation, error);
}

int rotation_tick(struct rotation *rotation, struct error *error)
{
    if (rotation_is_full(rotation))
        return 0;
    if (encoder_is_overdue(rotation->backlog.encoder))
        return flush(rotation, error);
    return spool_check(rotation->file.container.spool, error);
}

int rotation_finish(struct rotation *rotation, struct error *error)
{
    int result = rotation_is_full(rotation) ? 0 : flush(rotation, error);

    if (result < 0 || rotation_is_full(rotation))
        return result;
    return finish_file(rotation, rotation->backlog.end_ns, error);
}

void rotation_free(struct rotation *rotation)
{
    if (!rotation)
        return;
    excerpt_close(&rotation->file);
    backlog_free(&rotation->backlog);
    free(rotation);
}
