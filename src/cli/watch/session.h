/* The probes of `watch` at work: reading their facts, and keeping them within their budget. */
#pragma once

#include "cli/args/command.h"
#include "watch/pace.h"
#include "watch/watcher.h"

struct watch_session {
    struct source *source;
    struct watcher *watcher;
    struct pace pace;
    uint64_t events;
    uint64_t names_sent_ns;
    bool lacks_names;
};

/* Attaches the probes. Close it even after a failure. */
int watch_session_open(struct watch_session *session, const struct context *context,
                       const struct watcher_options *options, double cpu_share);

/*
 * Reads for a tenth of a second or so. Returns SOURCE_IDLE, SOURCE_END or a negative errno. `log`
 * may be NULL.
 */
int watch_session_read(struct watch_session *session, struct writer *log, struct error *error);

/* Reads then give what is left. */
void watch_session_stop(struct watch_session *session);

void watch_session_close(struct watch_session *session);
