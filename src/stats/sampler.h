/* Cuts a trace into samples: what happened in each interval, and what was stuck at its end. */
#pragma once

#include "base/units.h"
#include "select/scope.h"
#include "stats/calls/contrast.h"
#include "stats/calls/slowest.h"

/* A slow call stays in the samples for this long after it has ended. */
#define RECENT_NS (10 * NS_PER_S)

/* What a device, a process or a file did within a sample. One of the three is set. */
struct sample_row {
    const struct device *device;
    const struct process *process;
    const struct file *file;
    const char *path; /* the file's, at its latest I/O */
    uint64_t read_bytes;
    uint64_t write_bytes;

    /* Of devices and processes; NO_TIME without a timed I/O */
    uint64_t p50_ns;
    uint64_t p99_ns;
    uint64_t max_ns;

    /* Of devices */
    uint64_t reads;
    uint64_t writes;
    uint64_t flushes;
    uint64_t errors;
    double depth; /* the mean */
};

/* A device's bios that have been in flight for too long. */
struct stuck_bios {
    const struct device *device;
    uint64_t count;
    uint64_t oldest_age_ns;
    bool oldest_was_issued;
};

typedef VEC(struct sample_row) sample_rows;
typedef VEC(struct slow_call *) slow_calls;

/* It holds its calls, so it stays as it is while the trace goes on. Free it before the model. */
struct sample {
    uint64_t from_ns;
    uint64_t to_ns;
    struct contrast lead; /* of the type of call with the most time; without calls, zeroed */
    sample_rows devices;
    sample_rows processes;
    sample_rows files;
    slow_calls slowest; /* these two have the slowest first */
    slow_calls stuck;
    uint64_t stuck_count; /* of which `stuck` has the oldest */
    VEC(struct stuck_bios) stuck_bios;
    uint64_t lost; /* events, since the trace began */

    /* Zero unless it was made as `watch` traces */
    uint64_t quick_ns; /* of a latency below this, nothing more is known */
    uint64_t stall_ns; /* nor of a call that waited less */
};

enum row_order {
    ORDER_BYTES,
    ORDER_READ,
    ORDER_WRITE,
    ORDER_LATENCY,
    ORDER_NAME,
    ORDER_COUNT
};

extern const struct names row_order_names;

struct sampler_options {
    size_t calls;      /* how many of the slowest and of the stuck ones to explain */
    uint64_t stuck_ns; /* the age from which a call or an I/O is stuck */
};

struct sampler;

/* Observes the model. Free it before the model. */
struct sampler *sampler_new(struct scope scope, const struct sampler_options *options);
void sampler_free(struct sampler *sampler);

/* Ends a sample at the model's present, and starts the next. */
void sampler_take(struct sampler *sampler, struct sample *sample);

void sample_sort(struct sample *sample, enum row_order order);
void sample_free(struct sample *sample);

/* A device's name, a process's command or a file's path, raw. It may be empty. */
const char *sample_row_name(const struct sample_row *row);
