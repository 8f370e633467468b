#include "model/evidence.h"

#include "model/state.h"

enum {
    MAX_ENDED_BIOS = 1 << 16,
    MAX_GAPS = 1024
};

static uint64_t earliest_start(const struct model *model, const struct list *calls)
{
    const struct call *oldest = list_item(calls->first, struct call, open);

    return oldest ? oldest->start_ns : model->now_ns;
}

/* Nothing that ended before this can matter to a call. */
uint64_t evidence_horizon(const struct model *model)
{
    return MIN(earliest_start(model, &model->open_calls),
               earliest_start(model, &model->peers.open_calls));
}

static void drop_oldest(struct model *model)
{
    bio_release(deque_at(&model->ended_bios, 0));
    deque_drop_first(&model->ended_bios);
}

void evidence_keep(struct model *model, struct bio *bio)
{
    if (!model->open_calls.count)
        return;
    if (deque_size(&model->ended_bios) >= MAX_ENDED_BIOS) {
        model->ended_bios_dropped_ns = deque_at(&model->ended_bios, 0)->complete_ns;
        drop_oldest(model);
    }
    deque_push(&model->ended_bios, bio_hold(bio));
}

void evidence_trim(struct model *model)
{
    uint64_t horizon_ns = evidence_horizon(model);

    while (deque_size(&model->ended_bios) &&
           deque_at(&model->ended_bios, 0)->complete_ns < horizon_ns)
        drop_oldest(model);
}

void evidence_note_gap(struct model *model, uint64_t duration_ns)
{
    struct gap gap = {model->now_ns, model->now_ns + MIN(duration_ns, INT64_MAX) + 1};
    bool continues = model_in_gap(model);

    model->gap_until_ns = MAX(model->gap_until_ns, gap.end_ns);
    if (continues && deque_size(&model->gaps)) {
        deque_last(&model->gaps).end_ns = model->gap_until_ns;
        return;
    }
    /* The two oldest become one, which can only make more results doubtful. */
    if (deque_size(&model->gaps) >= MAX_GAPS) {
        deque_at(&model->gaps, 1).start_ns = deque_at(&model->gaps, 0).start_ns;
        deque_drop_first(&model->gaps);
    }
    deque_push(&model->gaps, gap);

    list_for_each (bio, &model->bios_in_flight, struct bio, in_flight)
        bio->spans_gap = true;
    map_for_each (entry, &model->requests)
        ((struct io *)entry->value)->spans_gap = true;
    list_for_each (command, &model->open_commands, struct driver_command, open)
        command->spans_gap = true;
    list_for_each (call, &model->open_calls, struct call, open)
        call->inferred = true;
}

void evidence_free(struct model *model)
{
    while (deque_size(&model->ended_bios))
        drop_oldest(model);
    deque_free(&model->ended_bios);
    deque_free(&model->gaps);
}

static size_t count_ended_before(const struct model *model, uint64_t time_ns)
{
    size_t low = 0;

    for (size_t high = deque_size(&model->ended_bios); low < high;) {
        size_t middle = (low + high) / 2;

        if (deque_at(&model->ended_bios, middle)->complete_ns < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct bio_span model_bios_ended(const struct model *model, uint64_t from_ns, uint64_t to_ns)
{
    size_t first = count_ended_before(model, from_ns);
    size_t end = count_ended_before(model, to_ns == NO_TIME ? NO_TIME : to_ns + 1);

    if (first >= end)
        return (struct bio_span){0};
    return (struct bio_span){&deque_at(&model->ended_bios, first), end - first};
}

bool model_evidence_was_dropped(const struct model *model, uint64_t time_ns)
{
    return model->ended_bios_dropped_ns && model->ended_bios_dropped_ns >= time_ns;
}

bool model_has_gap(const struct model *model, uint64_t from_ns, uint64_t to_ns)
{
    for (size_t i = deque_size(&model->gaps);
         i-- > 0 && deque_at(&model->gaps, i).end_ns > from_ns;)
        if (deque_at(&model->gaps, i).start_ns <= to_ns)
            return true;
    return false;
}
