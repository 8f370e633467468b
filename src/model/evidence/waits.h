/* Each thread's recent time off the CPU. */
#pragma once

#include "model/state.h"

void on_wait(struct model *model, const struct wait_event *event);
void on_wait_stack(struct model *model, struct blob frames);
void waits_trim(struct model *model, struct thread *thread);
void waits_free(struct model *model);
