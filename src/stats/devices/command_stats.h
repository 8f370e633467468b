/* Latency and errors of SCSI and NVMe commands, by device and opcode. */
#pragma once

#include "base/histogram.h"
#include "base/map.h"
#include "explain/commands.h"
#include "select/scope.h"

struct opcode_stats {
    const struct device *device;
    command_type type;
    uint8_t protocol;
    uint64_t count;
    uint64_t errors;
    uint64_t timeouts;
    uint64_t retries;
    struct histogram latency;
};

/* Commands that something befell, and the first of them. */
struct command_mishaps {
    uint64_t count;
    struct driver_command *first;
    uint64_t call_id; /* the first's, or zero */
};

struct command_stats {
    struct scope scope;
    VEC(struct opcode_stats *) opcodes; /* by device, then the commonest first, once finished */
    struct command_mishaps timed_out;
    struct command_mishaps bad_medium;

    /* The collector's own */
    struct map by_key;
};

/* Covers every process. */
void command_stats_observe(struct command_stats *stats, struct scope scope);
void command_stats_finish(struct command_stats *stats);
void command_stats_free(struct command_stats *stats);
