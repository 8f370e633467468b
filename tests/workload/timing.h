/* The workload's own account of its calls, which tests hold the tracer to. */
#ifndef WORKLOAD_TIMING_H
#define WORKLOAD_TIMING_H

#include <stdint.h>

#define NS_PER_MS INT64_C(1000000)

struct timing {
    const char *call;
    int64_t offset;
    int64_t bytes;
    int64_t start_ns;
};

int64_t timing_now(void);
struct timing timing_start(const char *call, int64_t offset, int64_t bytes);
/* `result` is a count or a negative errno. Safe in any thread. */
void timing_finish(const struct timing *timing, int64_t result);
/* For a libc result, where -1 sets errno. Failure ends the program. */
void timing_finish_or_exit(const struct timing *timing, int64_t result);
/* A JSON line per call. Called last, so that printing is not among the traced I/O. */
void timing_print(void);

#endif
