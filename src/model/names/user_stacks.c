#include "model/names/user_stacks.h"

#include <string.h>
#include <xxhash.h>

#include "base/units.h"
#include "model/names/tasks.h"

#define MAX_STACK_TEXT_BYTES (128 * MIB)

/* The names follow the pointers to them, in the same allocation. */
static struct user_stack *split_frames(struct blob frames, size_t *bytes)
{
    uint32_t depth = 1;

    for (uint32_t i = 0; i < frames.size; i++)
        depth += frames.data[i] == ';';

    size_t size = sizeof(struct user_stack) + depth * sizeof(char *) + frames.size + 1;
    struct user_stack *stack = xcalloc(1, size);
    char *text = memcpy(&stack->frames[depth], frames.data, frames.size);

    while (text)
        stack->frames[stack->depth++] = strsep(&text, ";");
    *bytes += size;
    return stack;
}

static const struct user_stack *intern(struct model *model, struct blob frames)
{
    uint64_t hash = XXH3_64bits(frames.data, frames.size);
    struct user_stack *stack = map_get(&model->user_stacks, hash);

    if (stack)
        return stack;
    if (model->user_stack_bytes >= MAX_STACK_TEXT_BYTES) {
        model_add_notice(model, blob_of("the trace has too many different user stacks to keep, so "
                                        "the later ones are not shown"));
        return NULL;
    }
    stack = split_frames(frames, &model->user_stack_bytes);
    stack->index = (uint32_t)model->user_stacks.count;
    map_put(&model->user_stacks, hash, stack);
    return stack;
}

void on_user_stack(struct model *model, const struct user_stack_event *event)
{
    const struct user_stack *stack = event->frames.size ? intern(model, event->frames) : NULL;
    struct thread *thread = model->subject.thread;
    const struct thread *waiter = thread_for(model, event->waiter);

    if (!stack)
        return;
    if (event->cause == STACK_OF_CALL) {
        thread->call_stack = stack;
        thread->call_stack_ns = model->now_ns;
    } else if (event->cause == STACK_OF_IO) {
        thread->io_stack = thread->process->io_stack = stack;
    } else if (event->cause == STACK_OF_UNLOCK && waiter && waiter->call) {
        waiter->call->holder = thread;
        waiter->call->holder_stack = stack;
    }
}

/* A call that is noticed only at its exit has its stack before its entry, so times join them. */
void user_stacks_note_call(struct call *call)
{
    const struct thread *thread = call->thread;

    if (thread->call == call && thread->call_stack_ns > call->start_ns &&
        call->completion != COMPLETION_LOST)
        call->user_stack = thread->call_stack;
}
