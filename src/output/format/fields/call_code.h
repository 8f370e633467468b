/* The user stacks of a call and of its culprit, as text and as JSON. */
#pragma once

#include "explain/explain.h"
#include "output/format/json.h"

struct call_code {
    const struct user_stack *own; /* either may be NULL */
    const struct user_stack *culprits;
    bool culprit_held_lock; /* or else it was doing I/O there */
};

/* `explanation` is a copy. */
struct call_code call_code_of(const struct call *call, const struct explanation *explanation);

/* At most `limit` frames, innermost first, and none of those that lead to main(). Free it. */
char *frames_text(const struct user_stack *stack, size_t limit, bool unicode);

/* `stack` is a struct user_stack. */
void json_frames(struct json *json, const char *key, const void *stack);
