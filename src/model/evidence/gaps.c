#include "model/evidence/gaps.h"

#include "event/schema.h"
#include "model/state.h"

enum {
    MAX_GAPS = 1024
};

#define COMPLETION_HOOK "block_rq_complete"

/* A trace tells what a skipped probe was for only by the name of its hook. */
static bool skipped(const struct lost_event *lost, const char *prefix)
{
    return lost->reason == LOSS_PROBE_SKIPPED && lost->what.size >= strlen(prefix) &&
           memcmp(lost->what.data, prefix, strlen(prefix)) == 0;
}

/* These probes run for every thread on the machine, so they are the ones most often skipped. */
static bool tells_only_of_threads(const struct lost_event *lost)
{
    return skipped(lost, "sys_") || skipped(lost, "sched_") || skipped(lost, "contention_");
}

static void doubt_open_ios(struct model *model)
{
    list_for_each (bio, &model->bios_in_flight, struct bio, in_flight)
        bio->spans_gap = true;
    map_for_each (entry, &model->requests)
        ((struct io *)entry->value)->spans_gap = true;
    list_for_each (command, &model->open_commands, struct driver_command, open)
        command->spans_gap = true;
}

static void note_gap(struct model *model, const struct lost_event *lost)
{
    struct span gap = {model->now_ns, model->now_ns + MIN(lost->duration_ns, INT64_MAX) + 1};
    bool continues = model_in_gap(model);

    if (!tells_only_of_threads(lost)) {
        if (!model_in_io_gap(model))
            doubt_open_ios(model);
        model->io_gap_until_ns = MAX(model->io_gap_until_ns, gap.to_ns);
    }
    model->gap_until_ns = MAX(model->gap_until_ns, gap.to_ns);
    if (continues && deque_size(&model->gaps)) {
        deque_last(&model->gaps).to_ns = model->gap_until_ns;
        return;
    }
    /* The two oldest become one, which can only make more results doubtful. */
    if (deque_size(&model->gaps) >= MAX_GAPS) {
        deque_at(&model->gaps, 1).from_ns = deque_at(&model->gaps, 0).from_ns;
        deque_drop_first(&model->gaps);
    }
    deque_push(&model->gaps, gap);
    list_for_each (call, &model->open_calls, struct call, open)
        call->inferred = true;
}

void on_lost(struct model *model, const struct event *event)
{
    const struct lost_event *lost = &event->lost;
    uint64_t count = lost->count;

    if (event_is_gap(event))
        note_gap(model, lost);
    /* What the recorder found from the disks' counters includes those that were noticed here. */
    else if (skipped(lost, COMPLETION_HOOK))
        count -= MIN(count, model->completions_missed);
    model_count_loss(model, lost->reason, lost->what, count);
    /* The skipped probe may have been the completion of any bio in flight. */
    if (skipped(lost, "block_"))
        list_for_each (bio, &model->bios_in_flight, struct bio, in_flight)
            bio->inferred = true;
}

void gaps_count_missed_completion(struct model *model)
{
    model_count_loss(model, LOSS_PROBE_SKIPPED, blob_of(COMPLETION_HOOK), 1);
    model->completions_missed++;
}

bool model_has_gap(const struct model *model, struct span span)
{
    for (size_t i = deque_size(&model->gaps);
         i-- > 0 && deque_at(&model->gaps, i).to_ns > span.from_ns;)
        if (deque_at(&model->gaps, i).from_ns <= span.to_ns)
            return true;
    return false;
}

bool model_has_io_gap(const struct model *model, struct span span)
{
    return model->io_gap_until_ns > span.from_ns && model_has_gap(model, span);
}

bool call_exit_may_be_lost(const struct model *model, const struct call *call)
{
    const struct thread *thread = call->thread;
    const struct wait *sleep = thread->call == call && thread->asleep && deque_size(&thread->waits)
                                   ? &deque_last(&thread->waits)
                                   : NULL;

    /* Where only single probes were skipped, a blocked thread is taken to be in it still. */
    if (sleep && (sleep->flags & WAIT_UNINTERRUPTIBLE) && model->io_gap_until_ns <= call->start_ns)
        return false;
    return model_has_gap(model,
                         (struct span){call->start_ns, sleep ? sleep->start_ns : model->now_ns});
}
