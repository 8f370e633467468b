/* Live events from this machine's kernel. */
#pragma once

#include <sys/types.h>

#include "base/units.h"
#include "base/vec.h"
#include "event/source.h"

#define MIN_RING_BYTES (64 * KIB)
#define MAX_RING_BYTES (256 * MIB)

struct capture_options {
    uint32_t layers;   /* LAYER_BITs */
    uint32_t actions;  /* ACTION_BITs */
    size_t ring_bytes; /* for each CPU, rounded up to a power of two; zero for the default */

    /* Borrowed. Repeats of one add up; different ones must all hold. */
    const char *const *devices; /* a path, name, major:minor or mount point */
    size_t device_count;
    const pid_t *pids;
    size_t pid_count;
    const char *const *comms;
    size_t comm_count;
    const char *const *cgroups;
    size_t cgroup_count;
    pid_t command; /* a child that has not yet run its program, or zero */
};

/* On success the probes are attached. A read waits a tenth of a second at most, less on a signal.
 */
int capture_open(const struct capture_options *options, struct source **source,
                 struct error *error);

/* After SOURCE_IDLE: every event before this time has been read. */
uint64_t capture_watermark_ns(const struct source *source);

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
    char detail[512]; /* what is there; or what is missing, what that costs and the remedy */
};

typedef VEC(struct capture_check) capture_checks;

/* Finds out what this kernel and these privileges allow, tracing nothing. */
int capture_diagnose(capture_checks *checks, struct error *error);
