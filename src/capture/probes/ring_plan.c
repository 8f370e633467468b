#include "capture/probes/ring_plan.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <bpf/bpf.h>

#include "bpf/include/abi.h"
#include "capture/machine/sysfs.h"
#include "capture/options.h"
#include "capture/probes/probes.h"

#define DEFAULT_RING_BYTES (8 * MIB)
#define MIN_DEFAULT_RING_BYTES MIB
#define DEFAULT_TOTAL_BYTES (256 * MIB)

/* A virtual machine may name hundreds of CPUs that could be added. A few get a ring in advance. */
enum {
    SPARE_RINGS = 4
};

size_t ring_bytes_for(uint32_t slots)
{
    return sizeof(struct ring) + (slots + RING_SLACK_SLOTS) * sizeof(struct event);
}

unsigned online_cpus_end(void)
{
    char list[4096]; /* such as "0-3,8-11" */
    size_t last = 0;

    sysfs_read(list, sizeof(list), "/sys/devices/system/cpu/online");
    for (size_t i = 0; list[i]; i++)
        if (list[i] == ',' || list[i] == '-')
            last = i + 1;
    return (unsigned)strtoul(list + last, NULL, 10) + 1;
}

/* Through 5.19 an array's value cannot exceed the largest kmalloc(), commonly 4 MiB. */
static bool kernel_refuses_size(uint32_t slots)
{
    int fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, sizeof(uint32_t),
                            (uint32_t)ring_bytes_for(slots), 1, NULL);

    if (fd >= 0)
        close(fd);
    return fd == -E2BIG;
}

int ring_plan_make(struct ring_plan *plan, size_t wanted_bytes, struct error *error)
{
    int possible = probes_count_cpus(error);
    uint64_t online = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
    uint64_t bytes = MIN_RING_BYTES;

    if (possible < 0)
        return possible;
    while (bytes < (wanted_bytes ? wanted_bytes : DEFAULT_RING_BYTES))
        bytes *= 2;
    while (!wanted_bytes && bytes > MIN_DEFAULT_RING_BYTES &&
           (bytes * online > DEFAULT_TOTAL_BYTES ||
            kernel_refuses_size((uint32_t)(bytes / sizeof(struct event)))))
        bytes /= 2;
    plan->count = MIN((unsigned)possible, online_cpus_end() + SPARE_RINGS);
    plan->slots = (uint32_t)(bytes / sizeof(struct event));
    return 0;
}
