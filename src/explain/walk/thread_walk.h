/* What a thread was doing during a span: on a CPU, runnable, or asleep for some reason. */
#pragma once

#include "explain/breakdown.h"

/* `call` is the one whose time this is, or NULL. */
void walk_thread(struct breakdown *breakdown, const struct call *call, const struct thread *thread,
                 struct span span);

/* The bio's part of the span, and any limit that held it back. Returns what came before those. */
struct span walk_awaited_bio(struct breakdown *breakdown, struct bio *bio, struct span span,
                             enum basis basis, const struct wait *wait);
