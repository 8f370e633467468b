/* The decoders in front of every other parser. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    bool encoded = starts_with(data, size, "\x1f\x8b") ||
                   starts_with(data, size, "\x28\xb5\x2f\xfd") ||
                   starts_with(data, size, "\xff\xfe") || starts_with(data, size, "\xfe\xff");

    return encoded ? read_as_trace(data, size) : NOT_MINE;
}
