#include "store/columns.h"

#include <stdlib.h>
#include <string.h>
#include <zstd.h>

enum {
    /* A column this long repays a zstd frame, and so a Huffman table, of its own. */
    OWN_FRAME_BYTES = 512,
};

struct packer {
    ZSTD_CCtx *zstd;
    struct column gathered; /* short columns, not yet compressed */
    struct column packed;
    size_t unpacked_bytes;
    bool failed;
};

bool column_grow(struct column *column, size_t room)
{
    size_t size = column_size(column);
    size_t capacity = size + size / 2 + room;
    uint8_t *start = realloc(column->start, capacity);

    if (start)
        *column = (struct column){.start = start, .next = start + size, .end = start + capacity};
    return start;
}

bool column_append(struct column *column, const void *bytes, size_t size)
{
    if (!size)
        return true;
    if (!column_reserve(column, size))
        return false;
    column->next = mempcpy(column->next, bytes, size);
    return true;
}

void column_free(struct column *column)
{
    free(column->start);
    *column = (struct column){0};
}

struct packer *packer_new(void)
{
    struct packer *packer = calloc(1, sizeof(*packer));

    if (!packer)
        return NULL;
    packer->zstd = ZSTD_createCCtx();
    if (!packer->zstd) {
        free(packer);
        return NULL;
    }
    ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_compressionLevel, 1);
    return packer;
}

void packer_free(struct packer *packer)
{
    if (!packer)
        return;
    ZSTD_freeCCtx(packer->zstd);
    column_free(&packer->gathered);
    column_free(&packer->packed);
    free(packer);
}

static bool compress(struct packer *packer, const struct column *column)
{
    size_t size = column_size(column);
    size_t bound = ZSTD_compressBound(size);

    if (!size)
        return true;
    if (!column_reserve(&packer->packed, bound))
        return false;
    size = ZSTD_compress2(packer->zstd, packer->packed.next, bound, column->start, size);
    if (ZSTD_isError(size))
        return false;
    packer->packed.next += size;
    return true;
}

static void compress_gathered(struct packer *packer)
{
    packer->failed |= !compress(packer, &packer->gathered);
    packer->gathered.next = packer->gathered.start;
}

void packer_add(struct packer *packer, const struct column *column)
{
    size_t size = column_size(column);

    packer->unpacked_bytes += size;
    if (size < OWN_FRAME_BYTES) {
        packer->failed |= !column_append(&packer->gathered, column->start, size);
        return;
    }
    compress_gathered(packer);
    packer->failed |= !compress(packer, column);
}

struct frame *packer_finish(struct packer *packer, struct frame_header header)
{
    compress_gathered(packer);
    header.stored_bytes = (uint32_t)column_size(&packer->packed);
    header.unpacked_bytes = (uint32_t)packer->unpacked_bytes;

    struct frame *frame = packer->failed ? NULL : frame_new(&header, packer->packed.start);

    packer->packed.next = packer->packed.start;
    packer->unpacked_bytes = 0;
    packer->failed = false;
    return frame;
}
