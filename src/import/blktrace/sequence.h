/* blktrace numbers the events of each device and CPU, so a jump shows that some were dropped. */
#pragma once

#include "import/join/window.h"

enum {
    MAX_SEQUENCES = 1 << 16
};

struct sequence {
    uint64_t key;
    uint64_t time_ns;
    uint32_t number;        /* zero before the first */
    uint32_t excused;       /* for a reader that cannot give every number to its own sequence */
    uint64_t interruptions; /* unreadable parts of the input, as of its latest event */
};

static inline uint64_t sequence_key(uint32_t device, uint32_t cpu)
{
    return (uint64_t)device << 32 | cpu;
}

/* NULL beyond MAX_SEQUENCES. Free `sequences` with map_free_with_values(). */
struct sequence *sequence_find(struct map *sequences, uint64_t key);

/* Ends the import for that reason. */
void sequence_refuse(struct window *window);

/* How many numbers were skipped. One that goes back starts another recording. */
static inline uint32_t sequence_skipped(const struct sequence *sequence, uint32_t number)
{
    uint32_t skipped = number - sequence->number - 1;

    return sequence->number && skipped <= INT32_MAX ? skipped : 0;
}
