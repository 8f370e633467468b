/* Cuts a trace into pictures: what happened in each interval, and what was stuck at its end. */
#pragma once

#include "base/units.h"
#include "select/scope.h"
#include "stats/slowest.h"

/* A slow call stays in the pictures for this long after it has ended. */
#define RECENT_NS (10 * NS_PER_S)

/* What a device, a process or a file did within a picture. One of the three is set. */
struct load {
    const struct device *device;
    const struct process *process;
    const struct file *file;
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

typedef VEC(struct load) loads;
typedef VEC(struct slow_call *) slow_calls;

/* It holds its calls, so it stays as it is while the trace goes on. Free it before the model. */
struct picture {
    uint64_t from_ns;
    uint64_t to_ns;
    loads devices;
    loads processes;
    loads files;
    slow_calls slowest; /* these two have the slowest first */
    slow_calls stuck;
    uint64_t stuck_count; /* of which `stuck` has the oldest */
    VEC(struct stuck_bios) stuck_bios;
    uint64_t lost; /* events, since the trace began */
};

enum load_order {
    ORDER_BYTES,
    ORDER_READ,
    ORDER_WRITE,
    ORDER_LATENCY,
    ORDER_NAME,
    ORDER_COUNT
};

extern const struct names load_order_names;

struct picture_options {
    size_t calls;      /* how many of the slowest and of the stuck ones to explain */
    uint64_t stuck_ns; /* the age from which a call or an I/O is stuck */
};

struct pictures;

/* Observes the model. Free it before the model. */
struct pictures *pictures_new(struct scope scope, const struct picture_options *options);
void pictures_free(struct pictures *pictures);

/* Ends a picture at the model's present, and starts the next. Free it even without memory (false).
 */
bool pictures_cut(struct pictures *pictures, struct picture *picture);

void picture_sort(struct picture *picture, enum load_order order);
void picture_free(struct picture *picture);

/* A device's name, a process's command or a file's path, raw. It may be empty. */
const char *load_name(const struct load *load);
