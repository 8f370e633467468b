/* Ties a sleep to the bio that it was for, as the sleep ends and that bio is still at hand. */
#pragma once

#include "model/state.h"

/* Sets `join` and `bio`, which the wait then holds. `call` is the thread's, or NULL. */
void wait_find_bio(const struct model *model, const struct thread *thread, const struct call *call,
                   struct wait *wait);
