/* Live events from this machine's kernel. */
#pragma once

#include "base/vec.h"
#include "capture/options.h"
#include "event/source.h"

/* On success the probes are attached. A read waits a tenth of a second at most, less on a signal.
 */
int capture_open(const struct capture_options *options, struct source **source,
                 struct error *error);

/* After SOURCE_IDLE: every event before this time has been read. */
uint64_t capture_watermark_ns(const struct source *source);

/* Makes the probes name each file anew before they next refer to it. */
void capture_resend_file_names(struct source *source);

/* The same for every name, those of devices and mounts too, and for the settings. */
void capture_resend_names(struct source *source);

/* Puts an EVENT_NOTICE among the events. */
void capture_add_notice(struct source *source, const char *text);

/* For a source that was opened with `limits`. */
void capture_set_limits(struct source *source, const struct fact_limits *limits);

/* Detaches the probes. Reads then give what is left, EVENT_END and SOURCE_END. */
void capture_stop(struct source *source);

enum check_result {
    CHECK_OK,
    CHECK_LIMITED, /* tracing works, with less detail */
    CHECK_FAILED,
};

struct capture_check {
    char name[32];
    enum check_result result;
    char detail[512];   /* what is there; or what is missing, what that costs and the remedy */
    char *verifier_log; /* its last lines, for a refused program, or NULL; the caller frees it */
};

typedef VEC(struct capture_check) capture_checks;

/* Finds out what this kernel and these privileges allow, tracing nothing. */
int capture_diagnose(capture_checks *checks, struct error *error);
