/* Where in their own code threads were: see struct user_stack. */
#pragma once

#include "model/state.h"

void on_user_stack(struct model *model, const struct user_stack_event *event);

/* As the call ends. */
void user_stacks_note_call(struct call *call);
