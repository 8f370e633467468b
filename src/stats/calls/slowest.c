#include "stats/calls/slowest.h"

#include "base/map.h"
#include "base/memory.h"
#include "model/evidence/evidence.h"
#include "select/call_outcome.h"
#include "stats/ranking.h"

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
    struct ranking ranking; /* of pointers to struct slow_call */
    VEC(struct slow_call *) sorted;
    struct explainer explainer;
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
    explanation_free_copy(&slow->explanation);
    vec_for_each (bio, &slow->later)
        bio_release(*bio);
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

static struct slow_call *ranked_call(const void *item)
{
    return *(struct slow_call *const *)item;
}

/* Takes `slow` over. */
static void keep(struct slowest *slowest, struct slow_call *slow)
{
    struct ranking *ranking = &slowest->ranking;

    if (ranking->ranks.count == ranking->limit)
        free_kept(slowest, ranked_call(ranking->ranks.items[0].item));
    *(struct slow_call **)ranking_insert(ranking, slow->explanation.total_ns) = slow;
    map_put(&slowest->by_id, slow->call->id, CONTAINER_OF(slow, struct kept, slow));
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
static void note_later(struct slowest *slowest, struct kept *kept, struct bio *bio)
{
    struct slow_call *slow = &kept->slow;
    const struct call *call = slow->call;
    uint64_t end = call->offset + (uint64_t)MAX(call->result, 0);

    if (bio->call_id != call->id && slow->later.count < MAX_LATER_BIOS)
        vec_push(&slow->later, bio_hold(bio));
    if (bio->queue_ns >= call->start_ns)
        slow->to_block_ns = MIN(slow->to_block_ns, bio->queue_ns - call->start_ns);
    if (bio->completion != COMPLETION_DONE || bio->error)
        return;
    for (uint32_t i = 0; i < bio->owner_count; i++) {
        const struct owner *owner = &bio->owners[i];

        if (owner->file == call->file)
            kept->later_bytes += span_ns(span_clip((struct span){call->offset, end}, owner->offset,
                                                   owner->offset + owner->bytes));
    }
    if (is_volatile(bio))
        kept->unflushed = bio->device;
    if (kept->later_bytes < end - call->offset)
        return;
    slow->written_ns = bio->complete_ns - call->start_ns;
    slow->durable_ns = kept->unflushed ? NO_TIME : slow->written_ns;
    if (kept->unflushed)
        map_put(&slowest->unflushed, call->id, kept);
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

        if (!flushes_after(bio, kept))
            continue;
        vec_push(&durable, entry->key);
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

        if (kept)
            note_later(slowest, kept, bio);
    }
    if (slowest->unflushed.count && bio_wants_flush(bio))
        note_flush(slowest, bio);
}

/* Some of a write's data may have gone out, and even been flushed, before it returned. */
static void catch_up(struct slowest *slowest, struct kept *kept)
{
    const struct ended_bios *ended = model_recent_bios(slowest->model);
    const struct call *call = kept->slow.call;

    for (size_t i = ended_bios_after(ended, call->start_ns); i < deque_size(&ended->bios); i++) {
        struct bio *bio = deque_at(&ended->bios, i);

        if (was_written_by(bio, call))
            note_later(slowest, kept, bio);
        if (kept->slow.written_ns != NO_TIME && bio_wants_flush(bio))
            note_flush(slowest, bio);
    }
}

static bool is_slow_enough(const struct slowest *slowest, const struct call *call)
{
    const struct slowest_options *options = &slowest->options;
    uint64_t total_ns = call->end_ns - call->start_ns;

    return call->completion != COMPLETION_LOST && total_ns >= options->min_ns &&
           (!options->only_id || options->only_id == call->id) &&
           ranking_admits(&slowest->ranking, total_ns);
}

static struct slow_call *copy_call(struct call *call, const struct explanation *explanation)
{
    struct kept *kept = xcalloc(1, sizeof(*kept));
    struct slow_call *slow = slow_call_hold(&kept->slow);

    slow->call = call_hold(call);
    explanation_copy(&slow->explanation, explanation);
    slow->to_block_ns = call_to_block_ns(call);
    slow->written_ns = slow->durable_ns = NO_TIME;
    return slow;
}

struct slow_call *slow_call_new(const struct model *model, struct call *call)
{
    struct explainer explainer;

    explainer_init(&explainer, model);

    struct slow_call *slow = copy_call(call, explain_call(&explainer, call));

    explainer_free(&explainer);
    return slow;
}

static bool is_in_span(const struct slowest *slowest, const struct call *call)
{
    return !slowest->options.spans || marks_cover_call(slowest->options.spans, call);
}

static void on_peer_call(void *context, struct call *call)
{
    struct slowest *slowest = context;
    const struct selection *selection = slowest->options.selection;

    if (!slowest->options.with_peers || !is_slow_enough(slowest, call) ||
        !selection_has_call_in_any_place(selection, call) || !is_in_span(slowest, call))
        return;

    const struct explanation *explanation = explain_call(&slowest->explainer, call);

    if (slowest->options.only_id || peer_wait_is_selected(selection, call, explanation))
        keep(slowest, copy_call(call, explanation));
}

static void on_call(void *context, struct call *call)
{
    struct slowest *slowest = context;

    if (!selection_has_call(slowest->options.selection, call) || !is_in_span(slowest, call))
        return;
    slowest->seen++;
    if (!is_slow_enough(slowest, call))
        return;

    struct slow_call *slow = copy_call(call, explain_call(&slowest->explainer, call));

    keep(slowest, slow);
    if (call_direction(call->type) == CALL_WRITES && !(call->flags & CALL_DIRECT))
        catch_up(slowest, CONTAINER_OF(slow, struct kept, slow));
}

struct slowest *slowest_new(struct model *model, const struct slowest_options *options)
{
    struct slowest *slowest = xmalloc(sizeof(*slowest));

    *slowest = (struct slowest){model, *options, {options->top, sizeof(struct slow_call *)}};
    explainer_init(&slowest->explainer, model);
    model_observe(model, &(struct observer){slowest, .bio = on_bio, .call = on_call,
                                            .peer_call = on_peer_call});
    return slowest;
}

void slowest_clear(struct slowest *slowest)
{
    vec_for_each (rank, &slowest->ranking.ranks)
        free_kept(slowest, ranked_call(rank->item));
    ranking_free(&slowest->ranking);
}

void slowest_free(struct slowest *slowest)
{
    if (!slowest)
        return;
    slowest_clear(slowest);
    explainer_free(&slowest->explainer);
    vec_free(&slowest->sorted);
    map_free(&slowest->by_id);
    map_free(&slowest->unflushed);
    free(slowest);
}

static void list_ios_of(struct slow_call *slow, struct bio *const *tops, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        for (const struct bio *bio = tops[i]; bio; bio = bio_next_in_tree(tops[i], bio)) {
            vec_push(&slow->ios, bio->io_id);
            vec_push(&slow->ios, bio->flushes[0].io_id);
            vec_push(&slow->ios, bio->flushes[1].io_id);
        }
    }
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
    vec_for_each (rank, &slowest->ranking.ranks) {
        struct slow_call *slow = ranked_call(rank->item);

        slow->ios.count = 0;
        list_ios_of(slow, slow->call->bios.items, slow->call->bios.count);
        list_ios_of(slow, slow->later.items, slow->later.count);
        vec_push(&slowest->sorted, slow);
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
