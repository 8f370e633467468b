#include "base/io/open_files.h"

#include <sys/resource.h>

void allow_open_files(size_t count)
{
    const size_t for_the_rest = 64;
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= count + for_the_rest)
        return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}
