#include "store/bounded/excerpt.h"

#include <stdio.h>

#include "base/units.h"
#include "event/schema.h"

static int put_event(struct excerpt *excerpt, struct event event, uint64_t time_ns,
                     struct error *error)
{
    event.time_ns = time_ns;
    return container_encode(&excerpt->container, excerpt->encoder, (struct event_batch){&event, 1},
                            error);
}

static int put_notice(struct excerpt *excerpt, const char *text, struct error *error)
{
    return put_event(excerpt, (struct event){.kind = EVENT_NOTICE, .text.text = blob_of(text)}, 0,
                     error);
}

static int put_names(struct excerpt *excerpt, const struct name_table *table, struct error *error)
{
    name_events names = {0};
    int result = 0;
    char notice[160];

    name_table_list(table, &names);
    for (size_t i = 0; i < names.count && result == 0; i++)
        result = put_event(excerpt, *names.items[i], 0, error);
    vec_free(&names);
    if (result < 0 || !name_table_forgotten(table))
        return result;
    snprintf(notice, sizeof(notice),
             "%s dropped to bound memory, so some files or "
             "tasks may have none",
             format_counted(name_table_forgotten(table), "name that had long been unused was",
                            "names that had long been unused were")
                 .text);
    return put_notice(excerpt, notice, error);
}

int excerpt_open(struct excerpt *excerpt, const struct trace_series *series,
                 const struct backlog *backlog, const char *notice, struct error *error)
{
    struct trace_info info = backlog->info;

    *excerpt = (struct excerpt){
        .encoder = encoder_new(CHUNK_DEFAULT_BYTES),
        .series = series,
        .origin_ns = backlog->start_ns,
    };
    if (info.started_ns)
        info.started_ns += excerpt->origin_ns;

    int fd = series->create(series->context, error);
    int result = fd < 0 ? fd : container_open(&excerpt->container, fd, &info, error);

    if (result == 0 && notice)
        result = put_notice(excerpt, notice, error);
    if (result == 0)
        result = put_names(excerpt, backlog->earlier_names, error);
    return result < 0 ? result : container_flush(&excerpt->container, excerpt->encoder, error);
}

int excerpt_put(struct excerpt *excerpt, const struct backlog_chunk *chunk, struct error *error)
{
    struct frame_header header = chunk->frame->header;

    header.first_ns -= excerpt->origin_ns;
    header.last_ns -= excerpt->origin_ns;
    return container_put(&excerpt->container, frame_new(&header, chunk->frame->payload), error);
}

int excerpt_end(struct excerpt *excerpt, uint64_t end_ns, struct error *error)
{
    uint64_t last_ns = excerpt->origin_ns + excerpt->container.last_ns;
    int result = put_event(excerpt, (struct event){.kind = EVENT_END},
                           MAX(end_ns, last_ns) - excerpt->origin_ns, error);

    if (result == 0)
        result = container_flush(&excerpt->container, excerpt->encoder, error);
    return result < 0 ? result : container_end(&excerpt->container, error);
}

int excerpt_finish(struct excerpt *excerpt, struct error *error)
{
    const struct trace_series *series = excerpt->series;
    uint64_t bytes = excerpt->container.bytes;
    uint64_t duration_ns = excerpt->container.last_ns;
    int result = spool_wait(excerpt->container.spool, error);

    excerpt_close(excerpt);
    return result < 0 ? result : series->finish(series->context, bytes, duration_ns, error);
}

void excerpt_close(struct excerpt *excerpt)
{
    container_close(&excerpt->container);
    encoder_free(excerpt->encoder);
    *excerpt = (struct excerpt){0};
}
