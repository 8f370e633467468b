#include "store/file/unfolder.h"

#include <stdlib.h>

#include "base/heap.h"
#include "base/memory.h"
#include "base/pool.h"
#include "event/fold/unfold.h"

enum {
    BATCH_EVENTS = 512,
    /* More than 2,048 busy CPUs have under way. Only a forged file has steps given out early. */
    MAX_WAITING = 1 << 20,
};

/* The steps of one folded event that are not yet due. */
struct waiting_steps {
    struct event events[MAX_UNFOLDED_EVENTS];
    const struct event *next;
    const struct event *end;
};

struct unfolder {
    struct source source;
    struct source *folded;
    struct event_batch unread;
    struct heap waiting; /* of waiting_steps, by the next one's time and then by age */
    struct pool spare;
    uint64_t serial;
    struct event batch[BATCH_EVENTS];
};

static void take_step(struct unfolder *unfolder, struct event *out)
{
    struct waiting_steps *steps = unfolder->waiting.items[0].item;

    *out = *steps->next++;
    if (steps->next != steps->end) {
        heap_rekey_first(&unfolder->waiting, steps->next->time_ns);
        return;
    }
    heap_drop_first(&unfolder->waiting);
    pool_give(&unfolder->spare, steps);
}

static void take_folded(struct unfolder *unfolder, const struct event *folded, struct event *out)
{
    struct waiting_steps *steps = pool_take(&unfolder->spare, sizeof(*steps));

    steps->next = steps->events + 1;
    steps->end = steps->events + event_unfold(folded, steps->events);
    *out = steps->events[0];
    if (steps->next == steps->end)
        pool_give(&unfolder->spare, steps);
    else
        heap_push(&unfolder->waiting,
                  (struct heap_entry){steps->next->time_ns, unfolder->serial++, steps});
}

static void take_plain(const struct event *plain, struct event *out)
{
    *out = *plain;
    /* What a damaged chunk held had steps after the chunk's end. */
    if (UNLIKELY(out->kind == EVENT_LOST) && out->lost.reason == LOSS_DAMAGE &&
        out->lost.duration_ns)
        out->lost.duration_ns += FOLD_SPAN_NS;
}

static size_t fill_batch(struct unfolder *unfolder)
{
    const struct event *next = unfolder->unread.events;
    const struct event *end = next + unfolder->unread.count;
    const struct heap *waiting = &unfolder->waiting;
    size_t count = 0;

    for (; next != end && count < BATCH_EVENTS; count++) {
        struct event *out = &unfolder->batch[count];

        if (waiting->count &&
            (waiting->items[0].key <= next->time_ns || waiting->count == MAX_WAITING)) {
            take_step(unfolder, out);
            out->time_ns = MIN(out->time_ns, next->time_ns);
        } else if (event_is_folded(next)) {
            take_folded(unfolder, next++, out);
        } else {
            take_plain(next++, out);
        }
    }
    unfolder->unread = (struct event_batch){next, (size_t)(end - next)};
    return count;
}

static int unfolder_read(struct source *source, struct event_batch *batch, struct error *error)
{
    struct unfolder *unfolder = CONTAINER_OF(source, struct unfolder, source);

    *batch = (struct event_batch){0};
    while (!unfolder->unread.count) {
        int status = unfolder->folded->read(unfolder->folded, &unfolder->unread, error);

        if (status != SOURCE_EVENTS) {
            unfolder->unread = (struct event_batch){0};
            return status;
        }
    }
    *batch = (struct event_batch){unfolder->batch, fill_batch(unfolder)};
    return SOURCE_EVENTS;
}

static double unfolder_progress(const struct source *source)
{
    const struct source *folded = CONTAINER_OF(source, const struct unfolder, source)->folded;

    return folded->progress(folded);
}

static void unfolder_close(struct source *source)
{
    struct unfolder *unfolder = CONTAINER_OF(source, struct unfolder, source);

    vec_for_each (entry, &unfolder->waiting)
        free(entry->item);
    vec_free(&unfolder->waiting);
    pool_free(&unfolder->spare);
    source_close(unfolder->folded);
    free(unfolder);
}

struct source *unfolder_open(struct source *folded)
{
    struct unfolder *unfolder = xcalloc(1, sizeof(*unfolder));

    unfolder->folded = folded;
    unfolder->source.info = folded->info;
    unfolder->source.info.is_folded = false;
    unfolder->source.read = unfolder_read;
    unfolder->source.progress = folded->progress ? unfolder_progress : NULL;
    unfolder->source.close = unfolder_close;
    return &unfolder->source;
}
