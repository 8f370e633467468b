#include "capture/drain/probe_clock.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "capture/machine/sysfs.h"

/* After unshare(CLONE_NEWTIME) the offsets shown are those of the children alone. */
static bool offsets_are_ours(void)
{
    struct stat own, of_children;

    return stat("/proc/self/ns/time", &own) == 0 &&
           stat("/proc/self/ns/time_for_children", &of_children) == 0 &&
           own.st_ino == of_children.st_ino;
}

struct probe_clock probe_clock_find(void)
{
    static const char label[] = "monotonic";
    char text[256];

    sysfs_read(text, sizeof(text), "/proc/self/timens_offsets");

    char *next = strstr(text, label);

    if (!next || !offsets_are_ours())
        return (struct probe_clock){0};

    int64_t seconds = strtoll(next + strlen(label), &next, 10);

    return (struct probe_clock){seconds * (int64_t)NS_PER_S + strtoll(next, NULL, 10)};
}

/* A reading takes a fraction of the time between two probes. */
bool probe_clock_is_fine(void)
{
    const unsigned readings = 256;
    uint64_t before_ns = 0;
    unsigned repeats = 0;

    for (unsigned i = 0; i < readings; i++) {
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

        repeats += now_ns == before_ns;
        before_ns = now_ns;
    }
    return repeats < readings / 2;
}
