#include "capture/machine/free_memory.h"

#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "capture/machine/sysfs.h"

enum {
    SHORT_DIVISOR = 8
};

static uint64_t bytes_after(const char *text, const char *label)
{
    const char *line = strstr(text, label);

    return line ? strtoull(line + strlen(label), NULL, 10) * KIB : 0;
}

uint64_t memory_if_short(void)
{
    char text[256];

    sysfs_read(text, sizeof(text), "/proc/meminfo");

    uint64_t total = bytes_after(text, "MemTotal:");

    return bytes_after(text, "MemAvailable:") < total / SHORT_DIVISOR ? total : 0;
}
