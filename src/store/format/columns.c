#include "store/format/columns.h"

#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "base/memory.h"

enum {
    /* A column this long repays a zstd frame, and so a Huffman table, of its own. */
    OWN_FRAME_BYTES = 512,
    SEARCH_STEP_BYTES = 512,
    SHAPE_SEARCH_STEP_BYTES = 13, /* each I/O repeats the last one's shapes */
};

struct packer {
    ZSTD_CCtx *zstd[COLUMN_CONTENT_COUNT];
    struct stored_column gathered; /* short columns, not yet compressed */
    struct stored_column packed;
    size_t unpacked_bytes;
};

void column_grow(struct stored_column *column, size_t room)
{
    size_t size = column_size(column);
    size_t capacity = size + size / 2 + room;
    uint8_t *start = xreallocarray(column->start, capacity, 1);

    *column = (struct stored_column){.start = start, .next = start + size, .end = start + capacity};
}

void column_append(struct stored_column *column, const void *bytes, size_t size)
{
    if (!size)
        return;
    column_reserve(column, size);
    column->next = mempcpy(column->next, bytes, size);
}

void column_free(struct stored_column *column)
{
    free(column->start);
    *column = (struct stored_column){0};
}

/*
 * Numbers come as either long runs or a few values in no order. Searching the latter for matches
 * takes most of zstd's time and gains nothing over Huffman coding, so it searches only now and
 * then. Noise is not worth Huffman coding either. A setting that a later zstd refuses costs size,
 * not correctness.
 */
static void tune(ZSTD_CCtx *zstd, enum column_content content)
{
    /* ZSTD_c_literalCompressionMode: by default, a long step turns Huffman coding off. */
    const ZSTD_cParameter compress_literals = ZSTD_c_experimentalParam5;

    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, 1);
    if (content == HOLDS_TEXT)
        return;
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_targetLength,
                           content == HOLDS_SHAPES ? SHAPE_SEARCH_STEP_BYTES : SEARCH_STEP_BYTES);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_minMatch, 7);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_hashLog, 8);
    if (content != HOLDS_NOISE)
        ZSTD_CCtx_setParameter(zstd, compress_literals, 1);
}

struct packer *packer_new(void)
{
    struct packer *packer = xcalloc(1, sizeof(*packer));

    for (unsigned content = 0; content < COLUMN_CONTENT_COUNT; content++) {
        packer->zstd[content] = must_allocate(ZSTD_createCCtx());
        tune(packer->zstd[content], content);
    }
    return packer;
}

void packer_free(struct packer *packer)
{
    if (!packer)
        return;
    for (unsigned content = 0; content < COLUMN_CONTENT_COUNT; content++)
        ZSTD_freeCCtx(packer->zstd[content]);
    column_free(&packer->gathered);
    column_free(&packer->packed);
    free(packer);
}

static void compress(struct packer *packer, ZSTD_CCtx *zstd, const void *bytes, size_t size)
{
    size_t bound = ZSTD_compressBound(size);

    if (!size)
        return;
    column_reserve(&packer->packed, bound);
    size = ZSTD_compress2(zstd, packer->packed.next, bound, bytes, size);
    /* With room for the bound, nothing else can go wrong. */
    if (ZSTD_isError(size))
        out_of_memory();
    packer->packed.next += size;
}

static void compress_gathered(struct packer *packer)
{
    compress(packer, packer->zstd[HOLDS_TEXT], packer->gathered.start,
             column_size(&packer->gathered));
    packer->gathered.next = packer->gathered.start;
}

void packer_add(struct packer *packer, const void *column, size_t size, enum column_content content)
{
    packer->unpacked_bytes += size;
    if (size < OWN_FRAME_BYTES) {
        column_append(&packer->gathered, column, size);
        return;
    }
    compress_gathered(packer);
    compress(packer, packer->zstd[content], column, size);
}

struct frame *packer_finish(struct packer *packer, struct frame_header header)
{
    compress_gathered(packer);
    header.stored_bytes = (uint32_t)column_size(&packer->packed);
    header.unpacked_bytes = (uint32_t)packer->unpacked_bytes;

    struct frame *frame = frame_new(&header, packer->packed.start);

    packer->packed.next = packer->packed.start;
    packer->unpacked_bytes = 0;
    return frame;
}
