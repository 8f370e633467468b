/* libtraceevent runs in a child, which may die or stall: that must end as an error or as damage. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return starts_with(data, size, "\x17\x08\x44tracing") ? read_as_trace(data, size) : NOT_MINE;
}
