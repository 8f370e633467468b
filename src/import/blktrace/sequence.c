#include "import/blktrace/sequence.h"

#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"

void sequence_refuse(struct window *window)
{
    window_fail(window, -E2BIG, "it has over %d pairs of device and CPU; split it by device",
                MAX_SEQUENCES);
}

struct sequence *sequence_find(struct map *sequences, uint64_t key)
{
    struct sequence *sequence = map_get(sequences, key);

    if (sequence || sequences->count == MAX_SEQUENCES)
        return sequence;
    sequence = xcalloc(1, sizeof(*sequence));
    map_put(sequences, key, sequence);
    sequence->key = key;
    return sequence;
}
