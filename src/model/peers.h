/* Waits for other threads: on pipes, sockets, futexes and System V objects. */
#pragma once

#include "model/model.h"

/*
 * A wait is recorded when it ends. If the thread seems to be in one now, within a call on such a
 * channel, this gives it as it stands; its `holder` is the thread expected to end it, or NULL.
 */
bool thread_open_peer_wait(const struct model *model, const struct thread *thread,
                           struct wait *wait);
