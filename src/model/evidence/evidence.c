#include "model/evidence/evidence.h"

#include "model/state.h"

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

const struct ended_bios *model_recent_bios(const struct model *model)
{
    return &model->recent_bios;
}

const struct ended_bios *model_housekeeping_bios(const struct model *model)
{
    return &model->housekeeping_bios;
}

const struct load_log *model_writeback(const struct model *model)
{
    return &model->writeback;
}

const struct global_sync *model_global_sync(const struct model *model)
{
    return &model->global_sync;
}

void evidence_sync_begun(struct model *model, const struct call *call)
{
    struct global_sync *sync = &model->global_sync;

    if (sync->span.to_ns == NO_TIME)
        return;
    if (sync->process)
        entity_unpin(sync->process);
    *sync = (struct global_sync){call->thread->process,
                                 call->file ? call->file->filesystem : NULL,
                                 {call->start_ns, NO_TIME},
                                 call->id};
    entity_pin(sync->process);
}

void evidence_sync_ended(struct model *model, const struct call *call)
{
    if (model->global_sync.call_id == call->id)
        model->global_sync.span.to_ns = call->end_ns == NO_TIME ? call->start_ns : call->end_ns;
}

void evidence_bio_begun(struct bio *bio)
{
    bio->queued_by = bio->submitter;
    if (bio->queued_by)
        list_append(&bio->queued_by->queued_bios, &bio->of_thread);
}

void evidence_note_dirtier(struct model *model, const struct process *process)
{
    load_log_add(&model->writeback, &(struct owner_load){process}, model->now_ns,
                 evidence_horizon(model));
}

static void note_writeback(struct model *model, const struct bio *bio)
{
    for (const struct owner *owner = bio->owners; owner < bio->owners + bio->owner_count; owner++)
        load_log_add(
            &model->writeback,
            &(struct owner_load){
                owner->process, owner->path, true, {.ios = 1, .write_bytes = owner->bytes}},
            model->now_ns, evidence_horizon(model));
}

void evidence_bio_ended(struct model *model, struct bio *bio)
{
    if (bio->queued_by)
        list_remove(&bio->queued_by->queued_bios, &bio->of_thread);
    if (bio->completion != COMPLETION_DONE || bio_was_turned_away(bio) ||
        (!model->open_calls.count && !model->peers.open_calls.count))
        return;
    if (bio->submitter)
        bio->submitter->bio_ended_ns = model->now_ns;
    if (bio->counts_as_dirty && bio->content == CONTENT_DATA)
        note_writeback(model, bio);
    ended_bios_add(&model->recent_bios, bio);
    if (bio_is_housekeeping(bio))
        ended_bios_add(&model->housekeeping_bios, bio);
}

void evidence_trim(struct model *model)
{
    uint64_t horizon_ns = evidence_horizon(model);

    ended_bios_trim(&model->recent_bios, horizon_ns);
    ended_bios_trim(&model->housekeeping_bios, horizon_ns);
}

struct bio *bio_in_flight_at(const struct model *model, const struct ended_bios *ended,
                             uint64_t time_ns, bio_test *test, const void *context)
{
    struct bio *oldest = NULL;

    list_for_each (bio, &model->bios_in_flight, struct bio, in_flight) {
        if (bio->queue_ns < time_ns && !bio->spans_gap && test(bio, context)) {
            oldest = bio;
            break;
        }
    }
    for (size_t i = ended_bios_after(ended, time_ns); i < deque_size(&ended->bios); i++) {
        struct bio *bio = deque_at(&ended->bios, i);

        if (bio->complete_ns - time_ns > ended->longest_ns)
            break;
        if (bio->queue_ns < time_ns && (!oldest || bio->id < oldest->id) && test(bio, context))
            oldest = bio;
    }
    return oldest;
}

struct bio *bio_during_sleep(const struct model *model, const struct wait *wait, bio_test *test,
                             const void *context)
{
    const struct ended_bios *recent = &model->recent_bios;

    if (wait->flags & WAIT_UNFINISHED)
        return bio_in_flight_at(model, recent, wait->wake_ns, test, context);
    return ended_bios_find(recent, (struct span){wait->start_ns, wait->wake_ns}, test, context);
}

size_t thread_first_wait_after(const struct thread *thread, uint64_t time_ns)
{
    size_t low = 0;

    for (size_t high = deque_size(&thread->waits); low < high;) {
        size_t middle = (low + high) / 2;

        if (deque_at(&thread->waits, middle).end_ns > time_ns)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

const struct wait *thread_wait_after(const struct thread *thread, uint64_t time_ns)
{
    size_t index = thread_first_wait_after(thread, time_ns);

    return index < deque_size(&thread->waits) ? &deque_at(&thread->waits, index) : NULL;
}

uint64_t thread_waited_ns(const struct thread *thread, struct span span,
                          bool (*counts)(const struct wait *wait))
{
    uint64_t total_ns = 0;

    for (size_t i = thread_first_wait_after(thread, span.from_ns); i < deque_size(&thread->waits);
         i++) {
        const struct wait *wait = &deque_at(&thread->waits, i);

        if (wait->start_ns >= span.to_ns)
            break;
        if (!counts || counts(wait))
            total_ns += span_ns(span_clip(span, wait->start_ns, wait->end_ns));
    }
    return total_ns;
}

void thread_drop_wait(struct model *model, struct thread *thread)
{
    if (deque_at(&thread->waits, 0).bio)
        bio_release(deque_at(&thread->waits, 0).bio);
    deque_drop_first(&thread->waits);
    model->waits_kept--;
}

void evidence_free(struct model *model)
{
    ended_bios_free(&model->recent_bios);
    ended_bios_free(&model->housekeeping_bios);
    load_log_free(&model->writeback);
    free(model->read_pages);
    deque_free(&model->gaps);
}
