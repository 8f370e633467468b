/* The source that a command line names, from opening it to the reasons for stopping. */
#pragma once

#include "cli/args/command.h"
#include "cli/run/child.h"
#include "cli/run/progress.h"

struct input {
    struct context *context;
    struct source *source;
    bool live;
    bool stopping;
    uint64_t deadline_ns;
    struct child child;
    struct progress progress;
};

/*
 * Opens the trace, or attaches the probes with COMMAND held. `stdout_is_data` sends COMMAND's
 * output to standard error. Close it even after a failure.
 */
int input_open(struct input *input, struct context *context, bool stdout_is_data);

/* Starts a live trace whose events may be folded, and so can only be counted and stored. */
int input_open_folded(struct input *input, struct context *context);

/* When tracing live: says so, starts the clock of -w, and lets COMMAND run. */
int input_start(struct input *input, bool show_progress);

/* As `source.read`. Live, it stops the tracing when that is due, and then gives what is left. */
int input_read(struct input *input, struct event_batch *batch);

/* Ends live tracing early. */
void input_stop(struct input *input);

/* Sets the context's exit status from COMMAND's and from --strict. */
void input_close(struct input *input, bool trace_is_flawed);

/*
 * For a command's `check`: fails if `path` is the trace, under whatever name. "-" is standard
 * output. `as_set` is for a name that also gets PATH.blktrace.N files.
 */
int input_check_output(const struct context *context, const char *path, bool as_set);

/* Says that -d `name` took all that is mounted at `mount_point`, unless that is NULL. */
void note_whole_filesystem(struct writer *log, const char *name, const char *mount_point);
