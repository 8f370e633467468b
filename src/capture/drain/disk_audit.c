#include "capture/drain/disk_audit.h"

#include "base/macros.h"
#include "base/memory.h"

void disk_audit_count(struct disk_audit *audit, uint32_t disk, uint64_t requests)
{
    uint64_t *first = map_get(&audit->first_counts, disk);

    if (!first) {
        first = xcalloc(1, sizeof(*first));
        *first = requests;
        map_put(&audit->first_counts, disk, first);
    }
    /* A new disk with the same number has counted from zero. */
    audit->completed += requests - MIN(requests, *first);
}

uint64_t disk_audit_unseen(const struct disk_audit *audit, uint64_t seen)
{
    return audit->completed - MIN(audit->completed, seen);
}

void disk_audit_free(struct disk_audit *audit)
{
    map_free_with_values(&audit->first_counts);
}
