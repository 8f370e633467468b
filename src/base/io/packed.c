#include "base/io/packed.h"

#include <zstd.h>

#include "base/memory.h"

void *unpack(const struct packed *packed)
{
    void *bytes = xmalloc(packed->unpacked_size);

    if (ZSTD_isError(ZSTD_decompress(bytes, packed->unpacked_size, packed->bytes, packed->size)))
        out_of_memory();
    return bytes;
}
