#include "import/input/decoder.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>
#include <string.h>
#include <zstd.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/memory.h"

struct gzip_decoder {
    struct stream_decoder decoder;
    z_stream zlib;
};

static size_t gzip_decode(struct stream_decoder *decoder, struct encoded_bytes *from, char *to,
                          size_t room)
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
    zlib->avail_in = (uInt)(from->end - from->next);
    zlib->next_out = (Bytef *)to;
    zlib->avail_out = (uInt)room;

    int status = inflate(zlib, Z_NO_FLUSH);

    from->next = (const char *)zlib->next_in;
    decoder->mid_frame = status != Z_STREAM_END;
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
        decoder->damage = "the gzip data is corrupt";
    return room - zlib->avail_out;
}

static void gzip_free(struct stream_decoder *decoder)
{
    struct gzip_decoder *gzip = CONTAINER_OF(decoder, struct gzip_decoder, decoder);

    inflateEnd(&gzip->zlib);
    free(gzip);
}

static struct stream_decoder *gzip_new(void)
{
    const int with_gzip_header = 16;
    struct gzip_decoder *gzip = xcalloc(1, sizeof(*gzip));

    if (inflateInit2(&gzip->zlib, MAX_WBITS + with_gzip_header) != Z_OK)
        out_of_memory();
    gzip->decoder = (struct stream_decoder){gzip_decode, gzip_free};
    return &gzip->decoder;
}

struct zstd_decoder {
    struct stream_decoder decoder;
    ZSTD_DCtx *context;
};

static size_t zstd_decode(struct stream_decoder *decoder, struct encoded_bytes *from, char *to,
                          size_t room)
{
    ZSTD_DCtx *context = CONTAINER_OF(decoder, struct zstd_decoder, decoder)->context;
    ZSTD_inBuffer in = {from->next, (size_t)(from->end - from->next)};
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

static void zstd_free(struct stream_decoder *decoder)
{
    struct zstd_decoder *zstd = CONTAINER_OF(decoder, struct zstd_decoder, decoder);

    ZSTD_freeDCtx(zstd->context);
    free(zstd);
}

static struct stream_decoder *zstd_new(void)
{
    struct zstd_decoder *zstd = xcalloc(1, sizeof(*zstd));

    zstd->context = must_allocate(ZSTD_createDCtx());
    zstd->decoder = (struct stream_decoder){zstd_decode, zstd_free};
    return &zstd->decoder;
}

/* PowerShell saves redirected output as UTF-16. */
struct utf16_decoder {
    struct stream_decoder decoder;
    iconv_t converter;
};

static size_t utf16_decode(struct stream_decoder *decoder, struct encoded_bytes *from, char *to,
                           size_t room)
{
    iconv_t converter = CONTAINER_OF(decoder, struct utf16_decoder, decoder)->converter;
    size_t size = (size_t)(from->end - from->next), left = room;

    /* Half of a surrogate pair is an emoji or the like, which is in no event. */
    if (iconv(converter, (char **)&from->next, &size, &to, &left) == (size_t)-1 && errno == EILSEQ)
        from->next += 2;
    return room - left;
}

static void utf16_free(struct stream_decoder *decoder)
{
    struct utf16_decoder *utf16 = CONTAINER_OF(decoder, struct utf16_decoder, decoder);

    iconv_close(utf16->converter);
    free(utf16);
}

static struct stream_decoder *utf16_new(bool big_endian)
{
    struct utf16_decoder *utf16 = xmalloc(sizeof(*utf16));

    /* Unlike UTF-16, these are built into glibc, so a static program has them too. */
    *utf16 = (struct utf16_decoder){{utf16_decode, utf16_free},
                                    iconv_open("UTF-8", big_endian ? "UCS-2BE" : "UCS-2LE")};
    if ((intptr_t)utf16->converter == -1)
        out_of_memory();
    return &utf16->decoder;
}

struct stream_decoder *decoder_for(const char *start, size_t size)
{
    if (size < 2)
        return NULL;
    if (!memcmp(start, "\x1f\x8b", 2))
        return gzip_new();
    if (!memcmp(start, "\xff\xfe", 2) || !memcmp(start, "\xfe\xff", 2))
        return utf16_new(*start == '\xfe');
    /* The second is pzstd's skippable frame. */
    if (size >= 4 &&
        (!memcmp(start, "\x28\xb5\x2f\xfd", 4) || !memcmp(start, "\x50\x2a\x4d\x18", 4)))
        return zstd_new();
    return NULL;
}
