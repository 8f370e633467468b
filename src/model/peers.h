/* Waits for other threads: on pipes, sockets, futexes and System V objects. */
#pragma once

#include "model/observer.h"

/*
 * A wait is recorded when it ends. If the thread seems to be in one now, within a call on such a
 * channel, this gives it as it stands; its `holder` is the thread expected to end it, or NULL.
 */
bool thread_open_peer_wait(const struct model *model, const struct thread *thread,
                           struct wait *wait);

/* For the model alone */
void on_ipc_enter(struct model *model, const struct event *event);
void on_ipc_exit(struct model *model, const struct ipc_event *event);
void peers_note_wait(struct model *model, struct wait *wait);
void peers_finish(struct model *model);
