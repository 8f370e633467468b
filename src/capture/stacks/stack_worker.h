/*
 * Resolves the probes' samples of user stacks on a thread of its own. That takes reading another
 * process's mappings and files, which may hang with the very disk that is being traced.
 */
#pragma once

#include "base/error.h"
#include "capture/drain/notes.h"
#include "capture/drain/ring_reader.h"

struct stack_worker;

/* `samples` is the probes' ring buffer. */
int stack_worker_start(int samples, struct stack_worker **worker, struct error *error);
void stack_worker_stop(struct stack_worker *worker);

/*
 * Gives an EVENT_USER_STACK its frames, which last until the next call. It gives none rather than
 * keep `rings` waiting until they fill. Why a call's are missing goes into `notes`.
 */
void stack_worker_fill(struct stack_worker *worker, struct event *event,
                       const struct ring_reader *rings, struct notes *notes);
