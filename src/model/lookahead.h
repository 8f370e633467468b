/*
 * With thousands of threads and files, the model's time goes on waiting for their records to come
 * from memory. A batch shows which will be needed, so they are fetched a few events early.
 */
#pragma once

#include "model/state.h"

enum {
    LOOKAHEAD_STRIDE = 6, /* events; about as long as memory takes */
    LOOKAHEAD_EVENTS = 3 * LOOKAHEAD_STRIDE,
    NAMES_THAT_STAY_CACHED = 512,
};

static inline bool lookahead_pays(const struct model *model)
{
    return model->threads.count && model->files.count &&
           model->threads.count + model->files.count > NAMES_THAT_STAY_CACHED;
}

/* Each step reads what the one before it fetched. LOOKAHEAD_EVENTS must follow `event`. */
static ALWAYS_INLINE void look_ahead(const struct model *model, const struct event *event)
{
    const struct event *near = event + LOOKAHEAD_STRIDE;
    const struct event *middle = near + LOOKAHEAD_STRIDE;
    const struct event *far = middle + LOOKAHEAD_STRIDE;

    if (far->kind == EVENT_CALL_ENTER) {
        __builtin_prefetch(&model->threads.entries[map_home(&model->threads, far->thread)]);
        __builtin_prefetch(&model->files.entries[map_home(&model->files, far->call.file)]);
    }
    if (middle->kind == EVENT_CALL_ENTER) {
        const struct thread *thread = map_get(&model->threads, middle->thread);
        const struct file *file = map_get(&model->files, middle->call.file);

        if (thread)
            fetch_early(thread, sizeof(*thread));
        if (file)
            fetch_early(file, sizeof(*file));
    }

    const struct thread *caller =
        near->kind == EVENT_CALL_ENTER ? map_get(&model->threads, near->thread) : NULL;

    if (caller)
        fetch_early(caller->process, sizeof(*caller->process));
    if (caller && deque_size(&caller->waits)) {
        fetch_early(&deque_at(&caller->waits, 0), sizeof(struct wait));
        fetch_early(&deque_last(&caller->waits), 2 * sizeof(struct wait));
    }

    /* This call's wait will push out the oldest, and free its bio. */
    caller = event->kind == EVENT_CALL_ENTER ? map_get(&model->threads, event->thread) : NULL;
    if (caller && deque_size(&caller->waits) && deque_at(&caller->waits, 0).bio)
        fetch_early(deque_at(&caller->waits, 0).bio, sizeof(struct bio));
}
