#include "import/input/decoder.h"

#include <errno.h>
#include <stdlib.h>
#include <zstd.h>
#define ZLIB_CONST
#include <zlib.h>

struct gzip_decoder {
    struct decoder decoder;
    z_stream zlib;
};

static size_t gzip_decode(struct decoder *decoder, struct stream *from, char *to, size_t room)
{
    z_stream *zlib = &CONTAINER_OF(decoder, struct gzip_decoder, decoder)->zlib;

    if (!decoder->mid_frame) {
        /* Members may follow one another, with padding between. */
        while (from->next < from->end && !*from->next)
            from->next++;
        if (from->next == from->end)
            return 0;
        inflateReset(zlib);
    }
    zlib->next_in = (const Bytef *)from->next;
    zlib->avail_in = (uInt)stream_available(from);
    zlib->next_out = (Bytef *)to;
    zlib->avail_out = (uInt)room;

    int status = inflate(zlib, Z_NO_FLUSH);

    from->next = (const char *)zlib->next_in;
    decoder->mid_frame = status != Z_STREAM_END;
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
        decoder->damage = "the gzip data is corrupt";
    return room - zlib->avail_out;
}

static void gzip_free(struct decoder *decoder)
{
    struct gzip_decoder *gzip = CONTAINER_OF(decoder, struct gzip_decoder, decoder);

    inflateEnd(&gzip->zlib);
    free(gzip);
}

static struct decoder *gzip_new(void)
{
    const int with_gzip_header = 16;
    struct gzip_decoder *gzip = calloc(1, sizeof(*gzip));

    if (!gzip || inflateInit2(&gzip->zlib, MAX_WBITS + with_gzip_header) != Z_OK) {
        free(gzip);
        return NULL;
    }
    gzip->decoder = (struct decoder){gzip_decode, gzip_free};
    return &gzip->decoder;
}

struct zstd_decoder {
    struct decoder decoder;
    ZSTD_DCtx *context;
};

static size_t zstd_decode(struct decoder *decoder, struct stream *from, char *to, size_t room)
{
    ZSTD_DCtx *context = CONTAINER_OF(decoder, struct zstd_decoder, decoder)->context;
    ZSTD_inBuffer in = {from->next, stream_available(from)};
    ZSTD_outBuffer out = {to, room};

    if (!in.size && !decoder->mid_frame)
        return 0;

    size_t status = ZSTD_decompressStream(context, &out, &in);

    from->next += in.pos;
    decoder->mid_frame = status != 0;
    if (ZSTD_isError(status))
        decoder->damage = "the zstd data is corrupt, or needs a window over 128 MiB";
    return out.pos;
}

static void zstd_free(struct decoder *decoder)
{
    struct zstd_decoder *zstd = CONTAINER_OF(decoder, struct zstd_decoder, decoder);

    ZSTD_freeDCtx(zstd->context);
    free(zstd);
}

static struct decoder *zstd_new(void)
{
    struct zstd_decoder *zstd = calloc(1, sizeof(*zstd));

    if (zstd)
        zstd->context = ZSTD_createDCtx();
    if (!zstd || !zstd->context) {
        free(zstd);
        return NULL;
    }
    zstd->decoder = (struct decoder){zstd_decode, zstd_free};
    return &zstd->decoder;
}

/* PowerShell saves redirected output as UTF-16. */
struct utf16_decoder {
    struct decoder decoder;
    bool big_endian;
};

static size_t put_utf8(char *to, unsigned unit)
{
    if (unit < 0x80) {
        to[0] = (char)unit;
        return 1;
    }
    if (unit < 0x800) {
        to[0] = (char)(0xc0 | unit >> 6);
        to[1] = (char)(0x80 | (unit & 0x3f));
        return 2;
    }
    to[0] = (char)(0xe0 | unit >> 12);
    to[1] = (char)(0x80 | (unit >> 6 & 0x3f));
    to[2] = (char)(0x80 | (unit & 0x3f));
    return 3;
}

static size_t utf16_decode(struct decoder *decoder, struct stream *from, char *to, size_t room)
{
    unsigned high = !CONTAINER_OF(decoder, struct utf16_decoder, decoder)->big_endian;
    size_t size = 0;

    for (; stream_available(from) >= 2 && size + 3 <= room; from->next += 2)
        size += put_utf8(to + size, (uint8_t)from->next[high] << 8 | (uint8_t)from->next[!high]);
    return size;
}

static void utf16_free(struct decoder *decoder)
{
    free(CONTAINER_OF(decoder, struct utf16_decoder, decoder));
}

static struct decoder *utf16_new(bool big_endian)
{
    struct utf16_decoder *utf16 = malloc(sizeof(*utf16));

    if (!utf16)
        return NULL;
    *utf16 = (struct utf16_decoder){{utf16_decode, utf16_free}, big_endian};
    return &utf16->decoder;
}

int decoder_for(const struct stream *stream, struct decoder **decoder, struct error *error)
{
    *decoder = NULL;
    if (stream_starts_with(stream, "\x1f\x8b", 2))
        *decoder = gzip_new();
    else if (stream_starts_with(stream, "\x28\xb5\x2f\xfd", 4) ||
             stream_starts_with(stream, "\x50\x2a\x4d\x18", 4)) /* pzstd's skippable frame */
        *decoder = zstd_new();
    else if (stream_starts_with(stream, "\xff\xfe", 2) || stream_starts_with(stream, "\xfe\xff", 2))
        *decoder = utf16_new(*stream->next == '\xfe');
    else
        return 0;
    return *decoder ? 0 : error_no_memory(error);
}
