#include "stats/slowest.h"

#include "base/map.h"
#include "explain/bio_search.h"

enum {
    MAX_LATER_BIOS = 4096
};

struct kept {
    struct slow_call slow;
    unsigned references;
    uint64_t later_bytes;
    const struct device *unflushed; /* it has all the data, in a volatile cache */
};

struct slowest {
    struct model *model;
    struct slowest_options options;
    VEC(struct slow_call *) heap; /* the fastest of those kept comes first */
    VEC(struct slow_call *) sorted;
    struct map by_id;
    struct map unflushed;
    uint64_t seen;
};

/* Of two that took equally long, the earlier counts as slower, so that the order is stable. */
static bool is_faster(const struct slow_call *a, const struct slow_call *b)
{
    if (a->explanation.total_ns != b->explanation.total_ns)
        return a->explanation.total_ns < b->explanation.total_ns;
    return a->call->id > b->call->id;
}

struct slow_call *slow_call_hold(struct slow_call *slow)
{
    CONTAINER_OF(slow, struct kept, slow)->references++;
    return slow;
}

void slow_call_release(struct slow_call *slow)
{
    if (!slow || --CONTAINER_OF(slow, struct kept, slow)->references)
        return;
    vec_for_each (bio, &slow->awaited)
        bio_release(*bio);
    vec_for_each (bio, &slow->later)
        bio_release(*bio);
    vec_free(&slow->awaited);
    vec_free(&slow->later);
    vec_free(&slow->ios);
    call_release(slow->call);
    free(CONTAINER_OF(slow, struct kept, slow));
}

static void free_kept(struct slowest *slowest, struct slow_call *slow)
{
    map_remove(&slowest->by_id, slow->call->id);
    map_remove(&slowest->unflushed, slow->call->id);
    slow_call_release(slow);
}

static void replace_fastest(struct slowest *slowest, struct slow_call *slow)
{
    struct slow_call **heap = slowest->heap.items;
    size_t index = 0;

    free_kept(slowest, heap[0]);
    for (size_t child; (child = 2 * index + 1) < slowest->heap.count; index = child) {
        child += child + 1 < slowest->heap.count && is_faster(heap[child + 1], heap[child]);
        if (!is_faster(heap[child], slow))
            break;
        heap[index] = heap[child];
    }
    heap[index] = slow;
}

static bool keep(struct slowest *slowest, struct slow_call *slow)
{
    if (slowest->heap.count == slowest->options.top) {
        replace_fastest(slowest, slow);
        return true;
    }
    if (!vec_push(&slowest->heap, slow))
        return false;

    struct slow_call **heap = slowest->heap.items;
    size_t index = slowest->heap.count - 1;

    for (; index && is_faster(slow, heap[(index - 1) / 2]); index = (index - 1) / 2)
        heap[index] = heap[(index - 1) / 2];
    heap[index] = slow;
    return true;
}

static bool is_volatile(const struct bio *bio)
{
    return (bio->device->flags & DEVICE_WRITE_CACHE) && !(bio->flags & BLOCK_FUA);
}

static bool was_written_by(const struct bio *bio, const struct call *call)
{
    vec_for_each (writer, &bio->writers)
        if (*writer == call->id)
            return true;
    return false;
}

/* `bio` has ended, and carried some of the call's data. */
static bool note_later(struct slowest *slowest, struct kept *kept, struct bio *bio)
{
    struct slow_call *slow = &kept->slow;
    const struct call *call = slow->call;
    uint64_t end = call->offset + (uint64_t)MAX(call->result, 0);

    if (bio->call_id != call->id && slow->later.count < MAX_LATER_BIOS) {
        if (!vec_push(&slow->later, bio))
            return false;
        bio_hold(bio);
    }
    if (bio->queue_ns >= call->start_ns)
        slow->explanation.to_block_ns =
            MIN(slow->explanation.to_block_ns, bio->queue_ns - call->start_ns);
    if (bio->completion != COMPLETION_DONE || bio->error)
        return true;
    for (uint32_t i = 0; i < bio->owner_count; i++) {
        const struct owner *owner = &bio->owners[i];

        if (owner->file == call->file)
            kept->later_bytes += span_ns(span_clip((struct span){call->offset, end}, owner->offset,
                                                   owner->offset + owner->bytes));
    }
    if (is_volatile(bio))
        kept->unflushed = bio->device;
    if (kept->later_bytes < end - call->offset)
        return true;
    slow->written_ns = bio->complete_ns - call->start_ns;
    slow->durable_ns = kept->unflushed ? NO_TIME : slow->written_ns;
    return !kept->unflushed || map_put(&slowest->unflushed, call->id, kept);
}

static bool flushes_after(const struct bio *bio, const struct kept *kept)
{
    return bio_wants_flush(bio) && bio->device == kept->unflushed && !bio->error &&
           bio->completion == COMPLETION_DONE &&
           bio->queue_ns >= kept->slow.call->start_ns + kept->slow.written_ns;
}

static void note_flush(struct slowest *slowest, const struct bio *bio)
{
    VEC(uint64_t) durable = {0};

    map_for_each (entry, &slowest->unflushed) {
        struct kept *kept = entry->value;

        if (flushes_after(bio, kept) && vec_push(&durable, entry->key))
            kept->slow.durable_ns = bio->complete_ns - kept->slow.call->start_ns;
    }
    vec_for_each (id, &durable)
        map_remove(&slowest->unflushed, *id);
    vec_free(&durable);
}

static void on_bio(void *context, struct bio *bio)
{
    struct slowest *slowest = context;

    vec_for_each (writer, &bio->writers) {
        struct kept *kept = map_get(&slowest->by_id, *writer);

        if (kept && !note_later(slowest, kept, bio))
            model_out_of_memory(slowest->model);
    }
    if (slowest->unflushed.count && bio_wants_flush(bio))
        note_flush(slowest, bio);
}

struct catch_up {
    struct slowest *slowest;
    struct kept *kept;
};

/* Some of a write's data may have gone out, and even been flushed, before it returned. */
static void catch_up(struct bio *bio, void *context)
{
    const struct catch_up *up = context;

    if (bio->completion != COMPLETION_DONE)
        return;
    if (was_written_by(bio, up->kept->slow.call) && !note_later(up->slowest, up->kept, bio))
        model_out_of_memory(up->slowest->model);
    if (up->kept->slow.written_ns != NO_TIME && bio_wants_flush(bio))
        note_flush(up->slowest, bio);
}

static bool is_slow_enough(const struct slowest *slowest, const struct call *call)
{
    const struct slowest_options *options = &slowest->options;
    uint64_t total_ns = call->end_ns - call->start_ns;

    if (call->completion == COMPLETION_LOST || total_ns < options->min_ns || !options->top ||
        (options->only_id && options->only_id != call->id))
        return false;
    return slowest->heap.count < options->top ||
           total_ns > slowest->heap.items[0]->explanation.total_ns;
}

struct slow_call *slow_call_new(const struct model *model, struct call *call)
{
    struct kept *kept = calloc(1, sizeof(*kept));

    if (!kept)
        return NULL;

    struct slow_call *slow = slow_call_hold(&kept->slow);
    struct explanation *explanation = &slow->explanation;
    bool complete = explain_call(model, call, explanation);

    slow->call = call_hold(call);
    slow->written_ns = slow->durable_ns = NO_TIME;
    for (size_t i = 0; complete && i < explanation->awaited_count; i++)
        if ((complete = vec_push(&slow->awaited, explanation->awaited[i])))
            bio_hold(explanation->awaited[i]);
    if (complete)
        return slow;
    slow_call_release(slow);
    return NULL;
}

/* Takes `slow` over, even when it fails. */
static bool adopt(struct slowest *slowest, struct slow_call *slow)
{
    if (map_put(&slowest->by_id, slow->call->id, CONTAINER_OF(slow, struct kept, slow)) &&
        keep(slowest, slow))
        return true;
    free_kept(slowest, slow);
    return false;
}

static bool keep_call(struct slowest *slowest, struct call *call)
{
    struct slow_call *slow = slow_call_new(slowest->model, call);

    if (!slow || !adopt(slowest, slow))
        return false;

    struct kept *kept = CONTAINER_OF(slow, struct kept, slow);

    if (call_direction(call->type) == CALL_WRITES && !(call->flags & CALL_DIRECT))
        for_bios_during(slowest->model, (struct span){call->start_ns, call->end_ns}, catch_up,
                        &(struct catch_up){slowest, kept});
    return true;
}

static bool is_in_span(const struct slowest *slowest, const struct call *call)
{
    return !slowest->options.spans || marks_cover_call(slowest->options.spans, call);
}

static bool is_worth_listing(const struct slowest *slowest, const struct slow_call *slow)
{
    const struct selection *selection = slowest->options.selection;

    if (slowest->options.only_id || slow->explanation.cycle)
        return true;
    if (!slow->explanation.ends_in_storage)
        return false;
    vec_for_each (bio, &slow->awaited)
        if (selection_has_bio_place(selection, *bio))
            return true;
    return selection_has_call_place(selection, slow->call);
}

static void on_peer_call(void *context, struct call *call)
{
    struct slowest *slowest = context;
    const struct selection *selection = slowest->options.selection;

    if (!slowest->options.with_peers || !is_slow_enough(slowest, call) ||
        !selection_has_time(selection, call->start_ns) ||
        !selection_has_thread(selection, call->thread) || !is_in_span(slowest, call))
        return;

    struct slow_call *slow = slow_call_new(slowest->model, call);

    if (slow && !is_worth_listing(slowest, slow))
        slow_call_release(slow);
    else if (!slow || !adopt(slowest, slow))
        model_out_of_memory(slowest->model);
}

static void on_call(void *context, struct call *call)
{
    struct slowest *slowest = context;

    if (!selection_has_call(slowest->options.selection, call) || !is_in_span(slowest, call))
        return;
    slowest->seen++;
    if (is_slow_enough(slowest, call) && !keep_call(slowest, call))
        model_out_of_memory(slowest->model);
}

struct slowest *slowest_new(struct model *model, const struct slowest_options *options)
{
    struct slowest *slowest = calloc(1, sizeof(*slowest));

    if (!slowest ||
        !model_observe(model, &(struct observer){slowest, .bio = on_bio, .call = on_call,
                                                 .peer_call = on_peer_call})) {
        free(slowest);
        return NULL;
    }
    slowest->model = model;
    slowest->options = *options;
    return slowest;
}

void slowest_clear(struct slowest *slowest)
{
    vec_for_each (slow, &slowest->heap)
        free_kept(slowest, *slow);
    slowest->heap.count = 0;
}

void slowest_free(struct slowest *slowest)
{
    if (!slowest)
        return;
    slowest_clear(slowest);
    vec_free(&slowest->heap);
    vec_free(&slowest->sorted);
    map_free(&slowest->by_id);
    map_free(&slowest->unflushed);
    free(slowest);
}

static bool list_ios_of(struct slow_call *slow, struct bio *const *tops, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (const struct bio *bio = tops[i]; bio; bio = bio_next_in_tree(tops[i], bio))
            if (!vec_push(&slow->ios, bio->io_id) || !vec_push(&slow->ios, bio->flushes[0].io_id) ||
                !vec_push(&slow->ios, bio->flushes[1].io_id))
                return false;
    return true;
}

int compare_slowest_first(const void *a, const void *b)
{
    const struct slow_call *left = *(struct slow_call *const *)a;
    const struct slow_call *right = *(struct slow_call *const *)b;

    return is_faster(left, right) - is_faster(right, left);
}

struct slow_call *const *slowest_calls(struct slowest *slowest, size_t *count)
{
    slowest->sorted.count = 0;
    vec_for_each (entry, &slowest->heap) {
        struct slow_call *slow = *entry;

        slow->ios.count = 0;
        if (!list_ios_of(slow, slow->call->bios.items, slow->call->bios.count) ||
            !list_ios_of(slow, slow->later.items, slow->later.count) ||
            !vec_push(&slowest->sorted, slow))
            model_out_of_memory(slowest->model);
        slow->ios.count = ids_sort_unique(slow->ios.items, slow->ios.count);
    }
    vec_sort(&slowest->sorted, compare_slowest_first);
    *count = slowest->sorted.count;
    return slowest->sorted.items;
}

uint64_t slowest_calls_seen(const struct slowest *slowest)
{
    return slowest->seen;
}
