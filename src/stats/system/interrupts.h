/* The time in hard and soft interrupts, by CPU and by source. */
#pragma once

#include "stats/system/task_times.h"

enum interrupt_level {
    LEVEL_HARD,
    LEVEL_SOFT,
    LEVEL_COUNT
};

struct interrupt_source {
    enum interrupt_level level;
    bool has_number; /* a device's line */
    uint32_t number;
    char name[sizeof(((struct irq_event *)0)->name) + 1];
    struct time_total time; /* a soft one's leaves out the hard ones within it */
};

struct cpu_interrupts {
    uint64_t ns[LEVEL_COUNT];

    /* The collector's own */
    struct {
        struct interrupt_source *source;
        uint64_t since_ns;
        uint64_t nested_ns;
    } open[LEVEL_COUNT];
};

struct interrupts {
    struct scope scope;
    VEC(struct cpu_interrupts) cpus;
    VEC(struct interrupt_source *) sources; /* in the end, the longest first */

    /* The collector's own */
    struct map by_key;
    uint64_t gap_end_ns;
};

void interrupts_observe(struct interrupts *interrupts, struct scope scope);
void interrupts_finish(struct interrupts *interrupts);
void interrupts_free(struct interrupts *interrupts);
