#include "store/format/columns.h"

#include <stdlib.h>
#include <string.h>
#include <zstd.h>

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
    bool failed;
};

bool column_grow(struct stored_column *column, size_t room)
{
    size_t size = column_size(column);
    size_t capacity = size + size / 2 + room;
    uint8_t *start = realloc(column->start, capacity);

    if (start)
        *column = (struct stored_column){.start = start, .next = start + size, .end = start + capacity};
    return start;
}

bool column_append(struct stored_column *column, const void *bytes, size_t size)
{
    if (!size)
        return true;
    if (!column_reserve(column, size))
        return false;
    column->next = mempcpy(column->next, bytes, size);
    return true;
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
    struct packer *packer = calloc(1, sizeof(*packer));

    for (unsigned content = 0; packer && content < COLUMN_CONTENT_COUNT; content++) {
        packer->zstd[content] = ZSTD_createCCtx();
        if (!packer->zstd[content]) {
            packer_free(packer);
            return NULL;
        }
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

static bool compress(struct packer *packer, ZSTD_CCtx *zstd, const void *bytes, size_t size)
{
    size_t bound = ZSTD_compressBound(size);

    if (!size)
        return true;
    if (!column_reserve(&packer->packed, bound))
        return false;
    size = ZSTD_compress2(zstd, packer->packed.next, bound, bytes, size);
    if (ZSTD_isError(size))
        return false;
    packer->packed.next += size;
    return true;
}

static void compress_gathered(struct packer *packer)
{
    packer->failed |= !compress(packer, packer->zstd[HOLDS_TEXT], packer->gathered.start,
                                column_size(&packer->gathered));
    packer->gathered.next = packer->gathered.start;
}

void packer_add(struct packer *packer, const void *column, size_t size, enum column_content content)
{
    packer->unpacked_bytes += size;
    if (size < OWN_FRAME_BYTES) {
        packer->failed |= !column_append(&packer->gathered, column, size);
        return;
    }
    compress_gathered(packer);
    packer->failed |= !compress(packer, packer->zstd[content], column, size);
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
