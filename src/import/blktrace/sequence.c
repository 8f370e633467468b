#include "import/blktrace/sequence.h"

#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"

struct sequence *sequence_find(struct map *sequences, struct window *window, uint64_t key)
{
    struct sequence *sequence = map_get(sequences, key);

    if (sequence)
        return sequence;
    if (sequences->count == MAX_SEQUENCES) {
        window_fail(window, -E2BIG, "it has over %d pairs of device and CPU; split it by device",
                    MAX_SEQUENCES);
        return NULL;
    }
    sequence = xcalloc(1, sizeof(*sequence));
    map_put(sequences, key, sequence);
    sequence->key = key;
    return sequence;
}
