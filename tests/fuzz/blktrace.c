/* blktrace's records, and through them the linker. */
#include "harness.h"

#include "import/blktrace/blktrace_record.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return record_is_recognised((const char *)data, size) ? read_as_trace(data, size) : NOT_MINE;
}
