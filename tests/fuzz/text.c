/* The lines of blkparse, ftrace, trace-cmd and perf, which one reader takes in any mixture. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return read_as_trace(data, size);
}
