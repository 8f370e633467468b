#pragma once

#include <stdbool.h>

/* A closed pipe or a file size limit then fails the write, which lets a recording end cleanly. */
void signals_ignore_write_failures(void);

/* From now on Ctrl-C, SIGTERM and SIGHUP ask for a stop. They and SIGCHLD end a sleep early. */
void signals_catch(void);

/* For a child, which should not inherit the above. */
void signals_restore(void);

/* `rescue` runs before a fatal signal takes its course. NULL takes that back. */
void signals_rescue_with(void (*rescue)(void));

/* Runs the rescue now, for an end that is as abrupt. */
void signals_rescue(void);

bool signals_stop_requested(void);

/* Whether a child has changed state since the last call. */
bool signals_take_child_change(void);

/* From now on SIGUSR1 asks for a snapshot. */
void signals_catch_snapshot_requests(void);

/* Whether one was asked for since the last call. */
bool signals_take_snapshot_request(void);
