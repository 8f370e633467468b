/* Turns the facts of the probes of `watch` into explained stalls, once in each of their rounds. */
#pragma once

#include "stats/stall_counts.h"
#include "watch/replay.h"

/* Each function, and the counts, may be NULL. */
struct watcher_options {
    /* Told of the longest of each round's stalls that are alike, in order of their starts. */
    void (*report)(void *context, const struct stall *stall);
    void *context;
    struct stall_counts *counts; /* gets every stall */
    uint64_t min_ns;

    void (*on_fact)(void *context, const struct fact *fact);
    void (*on_round)(void *context, uint64_t now_ns);
    uint64_t history_ns; /* that watcher_retell() is to be asked for */
};

struct watcher;

struct watcher *watcher_new(const struct trace_info *info, const struct watcher_options *options);
void watcher_free(struct watcher *watcher);

void watcher_feed(struct watcher *watcher, const struct event_batch *batch);

/* Of the calls since then. During a round, it knows of those that are still open. */
struct retelling watcher_retell(const struct watcher *watcher, uint64_t from_ns,
                                call_listener *on_call, void *context);

/* From now on, a round reports every stall as it stands. Stopping the probes makes one. */
void watcher_expect_end(struct watcher *watcher);

void watcher_set_min(struct watcher *watcher, uint64_t min_ns);

/* Whether it has had to forget names since the last call, which the probes must then send anew. */
bool watcher_take_forgetting(struct watcher *watcher);

/* Sets all but `traces_saved`. */
void watcher_describe(const struct watcher *watcher, struct watch_status *status);
