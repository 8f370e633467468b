#include "import/input/wrappers.h"

#include <errno.h>
#include <string.h>

#define MAGIC(bytes) bytes, sizeof(bytes) - 1

#define COMPRESSED(name, command) \
    "it is compressed with " name \
    ", and only gzip and zstd are undone; decompress it first: " command
#define ARCHIVE(name, command) \
    "it is " name " archive; unpack it with `" command "`, and give the file or folder within"
#define DOCUMENT(name) "it is " name " document; save the trace as plain text"

static const struct wrapper {
    const char *magic;
    size_t magic_size;
    const char *remedy;
    const char *suffix;
    size_t offset;
} wrappers[] = {
    {MAGIC("\xfd\x37zXZ"), COMPRESSED("xz", "xz -dk FILE..."), ".xz"},
    {MAGIC("\x5d\0\0"), COMPRESSED("lzma", "xz -dk FILE..."), ".lzma"},
    {MAGIC("BZh"), COMPRESSED("bzip2", "bzip2 -dk FILE..."), ".bz2"},
    {MAGIC("\x04\x22\x4d\x18"), COMPRESSED("lz4", "lz4 -dm FILE..."), ".lz4"},
    {MAGIC("\x02\x21\x4c\x18"), COMPRESSED("lz4", "lz4 -dm FILE...")},
    {MAGIC("LZIP\x01"), COMPRESSED("lzip", "lzip -dk FILE..."), ".lz"},
    {MAGIC("\x89LZO"), COMPRESSED("lzop", "lzop -d FILE..."), ".lzo"},
    {MAGIC("\x1f\x9d"), COMPRESSED("compress", "gzip -dk FILE..."), ".Z"},
    {MAGIC("TRACE:\n\x78"), COMPRESSED("atrace -z", "tail -c +8 FILE | pigz -dz")},
    {MAGIC("\x1f\x8b"), "it is compressed more than twice; undo that with `gzip -d`"},
    {MAGIC("\x28\xb5\x2f\xfd"), "it is compressed more than twice; undo that with `zstd -d`"},
    {MAGIC("ustar"), ARCHIVE("a tar", "tar xf FILE"), NULL, 257},
    {MAGIC("PK\x03\x04"), ARCHIVE("a zip", "unzip FILE"), ".zip"},
    {MAGIC("7z\xbc\xaf\x27\x1c"), ARCHIVE("a 7z", "7z x FILE"), ".7z"},
    {MAGIC("Rar!\x1a\x07"), ARCHIVE("a rar", "unrar x FILE"), ".rar"},
    {MAGIC("07070"), ARCHIVE("a cpio", "cpio -i < FILE")},
    {MAGIC("\xc7\x71"), ARCHIVE("a cpio", "cpio -i < FILE")},
    {MAGIC("!<arch>\n"), ARCHIVE("an ar", "ar x FILE")},
    {MAGIC("%PDF-"), "it is a PDF document; get its text with `pdftotext -layout FILE`"},
    {MAGIC("{\\rtf"), DOCUMENT("an RTF")},
    {MAGIC("\xd0\xcf\x11\xe0"), DOCUMENT("a Word or Outlook")},
    {MAGIC("\0\x05\x16\x07"), "it holds only macOS's attributes; give the file without `._`"},
    {MAGIC("version https://git-lfs"), "it is a pointer to a file; fetch that with `git lfs pull`"},
    {MAGIC("PERFILE2"),
     "it is perf's binary file; give its text: perf script -i FILE | iotrail report -"},
    {MAGIC("2ELIFREP"),
     "it is perf's binary file; give its text: perf script -i FILE | iotrail report -"},
};

int wrapper_refuse(const struct stream *stream, struct error *error)
{
    for (const struct wrapper *each = wrappers; each < wrappers + ARRAY_SIZE(wrappers); each++)
        if (stream_available(stream) >= each->offset + each->magic_size &&
            memcmp(stream->next + each->offset, each->magic, each->magic_size) == 0)
            return error_set(error, -EINVAL, "%s", each->remedy);
    return 0;
}

bool is_readable_suffix(const char *suffix)
{
    return !*suffix || !strcmp(suffix, ".gz") || !strcmp(suffix, ".zst") ||
           !strcmp(suffix, ".zstd");
}

bool is_compressor_suffix(const char *suffix)
{
    for (const struct wrapper *each = wrappers; each < wrappers + ARRAY_SIZE(wrappers); each++)
        if (each->suffix && strcmp(suffix, each->suffix) == 0)
            return true;
    /* Brotli's files start with no mark. */
    return !strcmp(suffix, ".br") || (*suffix && is_readable_suffix(suffix));
}
