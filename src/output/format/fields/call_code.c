#include "output/format/fields/call_code.h"

#include <stdio.h>
#include <string.h>

struct call_code call_code_of(const struct call *call, const struct explanation *explanation)
{
    const struct cause *main = explanation->main;

    if (main && main->reason->stage == STAGE_LOCK && call->holder &&
        call->holder->process == main->culprit.process)
        return (struct call_code){call->user_stack, call->holder_stack, true};
    return (struct call_code){call->user_stack, main ? main->culprit_io_stack : NULL};
}

static size_t depth_to_main(const struct user_stack *stack)
{
    for (size_t depth = stack->depth; depth; depth--)
        if (strcmp(stack->frames[depth - 1], "main") == 0)
            return depth;
    return stack->depth;
}

char *frames_text(const struct user_stack *stack, size_t limit, bool unicode)
{
    size_t depth = depth_to_main(stack);
    char *text = NULL;
    size_t size;
    FILE *out = must_allocate(open_memstream(&text, &size));

    for (size_t i = 0; i < MIN(depth, limit); i++)
        fprintf(out, "%s%s", !i ? "" : unicode ? " ← " : " <- ", stack->frames[i]);
    if (depth > limit)
        fprintf(out, " and %zu more", depth - limit);
    fclose(out);
    return must_allocate(text);
}

void json_frames(struct json *json, const char *key, const void *stack)
{
    const struct user_stack *frames = stack;

    json_begin_array(json, key);
    for (uint32_t i = 0; i < frames->depth; i++)
        json_string(json, NULL, frames->frames[i]);
    json_end_array(json);
}
