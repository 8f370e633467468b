/* What every command that looks at a trace shares: source, model, selection, warnings, totals. */
#pragma once

#include "cli/run/input.h"
#include "cli/run/interval_feed.h"
#include "select/scope.h"
#include "stats/tally.h"

struct view {
    struct context *context;
    struct model *model;
    struct selection *selection;

    /* A command may set these before view_read(). */
    bool streams;        /* it prints while reading, so progress must not share its terminal */
    bool recycles_names; /* it keeps no thread, process or file beyond a row, unless pinned */
    void (*on_idle)(void *context); /* whenever a live source has caught up */
    void *idle_context;

    /* The view's own */
    struct input input;
    struct tally tally;
    word_list device_names;
    struct interval_feed *intervals;
    uint64_t recycled_ns;
    uint64_t recycle_before_ns;
    int pipe_fd; /* an output of its own that a reader may close, or zero */
    bool finished;
};

/* Opens the source, calls `show`, then gives the warnings and a live view's totals. */
int view_run(struct context *context, int (*show)(struct view *view));

/* For `show`: adds `observer`, unless it is NULL, and feeds the model the whole trace. */
int view_read(struct view *view, const struct observer *observer);

/* The same, stopping between intervals. After FEED_ENOUGH the rest is not read. */
int view_read_in_intervals(struct view *view, struct interval_feed *feed);

/* The same, for an observer that writes rows to `table` as it goes. */
int view_list(struct view *view, struct table *table, const struct observer *observer);

/* Bounds the memory of a live view. For one that reads in intervals, to call when it holds little.
 */
void view_recycle_names(struct view *view);

static inline struct scope view_scope(const struct view *view)
{
    return (struct scope){view->model, view->selection};
}

/* The LAYER_BITs and the ACTION_BITs that were both recorded and asked for. */
uint32_t view_layers(const struct view *view);
uint32_t view_actions(const struct view *view);

/* The trace's name, for a command that the reader may copy; NULL if it cannot be read again. */
const char *view_trace_path(const struct view *view);

/* Why a view that has read its trace may have found no calls. */
const char *view_reason_for_no_calls(const struct view *view);
