#include "stats/calls/marks.h"

#include <fnmatch.h>

#include "event/schema.h"

enum {
    MAX_OPEN_SPANS = 4096
};

/* A script's span takes in the commands that it starts meanwhile. */
static bool covers(const struct mark *span, const struct call *call)
{
    const struct process *process = call->thread->process;

    if (call->start_ns < span->start_ns)
        return false;
    if (process == span->process)
        return !span->thread || span->thread == call->thread;
    while (process && process->index >= span->first_child)
        if ((process = process->parent) == span->process)
            return true;
    return false;
}

bool marks_cover_call(const struct marks *marks, const struct call *call)
{
    list_for_each (span, &marks->open, struct mark, open)
        if (covers(span, call))
            return true;
    return false;
}

static void on_call(void *context, struct call *call)
{
    struct marks *marks = context;
    uint64_t total_ns = call->end_ns - call->start_ns;

    list_for_each (span, &marks->open, struct mark, open) {
        if (call->completion == COMPLETION_LOST || !covers(span, call))
            continue;
        span->calls++;
        span->calls_ns += total_ns;
        if (total_ns > span->slowest_ns) {
            span->slowest_ns = total_ns;
            span->slowest_call = call->id;
        }
    }
}

static void report(const struct marks *marks, struct mark *mark, enum completion completion)
{
    mark->completion = (uint8_t)completion;
    mark->end_ns =
        completion == COMPLETION_LOST ? NO_TIME : model_audit(marks->scope.model)->duration_ns;
    if (marks->on_mark)
        marks->on_mark(marks->context, mark);
    free(mark);
}

static void end_span(struct marks *marks, struct mark *span, enum completion completion)
{
    list_remove(&marks->open, &span->open);
    report(marks, span, completion);
}

static struct mark *oldest_span(const struct marks *marks)
{
    return list_item(marks->open.first, struct mark, open);
}

/* The latest of that name, preferring the same thread's, then the same process's. */
static struct mark *span_ended_by(const struct marks *marks, const struct mark *end)
{
    struct mark *best = NULL;
    int best_closeness = 0;

    list_for_each (span, &marks->open, struct mark, open) {
        int closeness = span->process != end->process ? 0 : 1 + (span->thread == end->thread);

        if (closeness >= best_closeness && span->name_size == end->name_size &&
            memcmp(span->name, end->name, end->name_size) == 0) {
            best = span;
            best_closeness = closeness;
        }
    }
    return best;
}

static struct mark *make_mark(const struct marks *marks, const struct event *event,
                              const struct thread *thread)
{
    struct blob name = event->mark.name;
    struct mark *mark = xcalloc(1, sizeof(*mark) + name.size + 1);
    bool for_parent = (event->mark.flags & MARK_FOR_PARENT) && thread->process->parent;

    mark->start_ns = event->kind == EVENT_SPAN_END ? NO_TIME : event->time_ns;
    mark->is_span = event->kind != EVENT_MARK;
    mark->process = for_parent ? thread->process->parent : thread->process;
    mark->thread = for_parent ? NULL : thread;
    mark->first_child = model_catalog(marks->scope.model)->processes.count;
    mark->name_size = name.size;
    if (name.size)
        memcpy(mark->name, name.data, name.size);
    return mark;
}

static void on_event(void *context, const struct event *event, const struct event_subject *subject)
{
    struct marks *marks = context;
    struct mark *mark;

    if (!event_is_mark(event) || !subject->thread ||
        !(mark = make_mark(marks, event, subject->thread)))
        return;

    /* A span is selected by its beginning, wherever its end is. */
    struct mark *ended = event->kind == EVENT_SPAN_END ? span_ended_by(marks, mark) : NULL;

    if (ended || !selection_has_event(marks->scope.selection, event, subject) ||
        (marks->pattern && fnmatch(marks->pattern, mark->name, 0) != 0)) {
        if (ended)
            end_span(marks, ended, COMPLETION_DONE);
        free(mark);
        return;
    }
    marks->matched++;
    if (event->kind != EVENT_SPAN_BEGIN) {
        report(marks, mark, mark->is_span ? COMPLETION_BEGAN_BEFORE : COMPLETION_DONE);
        return;
    }
    if (marks->open.count == MAX_OPEN_SPANS)
        end_span(marks, oldest_span(marks), COMPLETION_LOST);
    list_append(&marks->open, &mark->open);
}

void marks_observe(struct marks *marks)
{
    model_observe(marks->scope.model,
                  &(struct observer){marks, .event = on_event, .call = on_call});
}

void marks_finish(struct marks *marks)
{
    while (marks->open.first)
        end_span(marks, oldest_span(marks), COMPLETION_PENDING);
}
