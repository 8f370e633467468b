#include "import/import.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "import/blktrace/blktrace.h"
#include "import/blktrace/blktrace_record.h"
#include "import/blktrace/blktrace_sort.h"
#include "import/blktrace/cpu_files.h"
#include "import/ftrace/trace_dat.h"
#include "import/join/linker.h"
#include "import/native.h"
#include "import/text.h"

enum {
    BUFFER_BYTES = 64 * KIB,
    MAGIC_BYTES = 64,
    SNIFF_BYTES = 512,
};

#define STARTS_WITH(stream, literal) stream_starts_with(stream, literal, sizeof(literal) - 1)

/* What to do about a file that is none of the formats, or NULL if it may be text. */
static const char *remedy_for(const struct stream *stream)
{
    const size_t tar_magic_offset = 257;
    size_t size = MIN(stream_available(stream), SNIFF_BYTES);

    if (stream->damage && !size)
        return "its compressed data is damaged; get a whole copy";
    if (!size)
        return "it is empty; check that the tracer ran";
    if (STARTS_WITH(stream, "PERFILE2") || STARTS_WITH(stream, "2ELIFREP"))
        return "it is perf's binary file; give its text: perf script -i FILE | iotrail report -";
    if (STARTS_WITH(stream, "\xfd"
                            "7zXZ") ||
        STARTS_WITH(stream, "BZh") || STARTS_WITH(stream, "\x04\x22\x4d\x18"))
        return "only gzip and zstd are undone; decompress it first";
    if (STARTS_WITH(stream, "PK\x03\x04") ||
        (size == SNIFF_BYTES && memcmp(stream->next + tar_magic_offset, "ustar", 5) == 0))
        return "it is an archive; unpack it, and give the file or folder within";
    if (memchr(stream->next, 0, MIN(size, MAGIC_BYTES)))
        return "not a trace; iotrail reads its own files, blktrace's, trace.dat, and the text of "
               "blkparse, ftrace, `trace-cmd report` and `perf script`";
    return NULL;
}

/* Takes `streams`. */
static int read_blktrace(struct stream_list *streams, int status, struct import_reader **reader,
                         struct error *error)
{
    if (status == 0 && !streams->count)
        status = error_set(error, -ENODATA, "the files are empty; check that blktrace ran");
    if (status < 0) {
        stream_list_close(streams);
        return status;
    }
    status = blktrace_open(streams->items, streams->count, reader, error);
    vec_free(streams);
    return status;
}

/* Takes `stream`. */
static int read_foreign(struct stream *stream, struct import_reader **reader, struct error *error)
{
    struct stream_list sorted = {0};
    int status;

    if (record_is_recognised(stream->next, stream_available(stream)))
        return read_blktrace(&sorted, blktrace_sort(stream, &sorted, error), reader, error);
    if (STARTS_WITH(stream, "\x17\x08\x44tracing")) {
        status = trace_dat_as_text(stream, &stream, error);
        return status < 0 ? status : text_open(stream, "trace.dat", reader, error);
    }
    status = stream_fill(stream, SNIFF_BYTES, error);
    if (status == 0 && remedy_for(stream))
        status = error_set(error, -EINVAL, "%s", remedy_for(stream));
    if (status == 0)
        return text_open(stream, NULL, reader, error);
    stream_close(stream);
    return status;
}

static int open_sets(const char *const *paths, size_t count, struct source **source,
                     struct error *error)
{
    struct path_list found = {0};
    struct stream_list streams = {0};
    struct import_reader *reader;
    const char *path = paths[0];
    struct stat file;
    int status = 1;

    for (size_t i = 0; i < count && status > 0; i++) {
        path = paths[i];
        status = cpu_files_find(path, &found);
    }
    if (status > 0)
        status = cpu_files_open(&found, &streams, error);
    else if (status == 0 && stat(path, &file) != 0)
        status = error_set(error, -errno, "%s", strerror(errno));
    else if (status == 0)
        status = error_set(error, -EINVAL, "%s",
                           S_ISDIR(file.st_mode)
                               ? "the folder has no NAME.blktrace.N files; give a file within it"
                               : "only blktrace's NAME.blktrace.N files can be read together; "
                                 "give one trace at a time");
    path_list_free(&found);
    status = read_blktrace(&streams, status, &reader, error);
    return status < 0 ? error_wrap(error, status, "%s", path)
                      : linker_open(reader, path, source, error);
}

static int open_stream(const char *path, struct stream **stream, struct error *error)
{
    int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                    : open(path, O_RDONLY | O_CLOEXEC);
    int status = fd < 0 ? error_set(error, -errno, "%s", strerror(errno))
                        : stream_open(fd, BUFFER_BYTES, stream, error);

    if (status == 0 && (status = stream_fill(*stream, MAGIC_BYTES, error)) < 0)
        stream_close(*stream);
    return status;
}

static bool names_no_file(const char *path)
{
    struct stat file;

    return strcmp(path, "-") != 0 && (stat(path, &file) != 0 || S_ISDIR(file.st_mode));
}

int import_open(const char *const *paths, size_t path_count, const struct native_format *native,
                struct source **source, struct error *error)
{
    const char *name = strcmp(paths[0], "-") == 0 ? "standard input" : paths[0];
    struct import_reader *reader = NULL;
    struct stream *stream = NULL;

    if (path_count > 1 || names_no_file(paths[0]))
        return open_sets(paths, path_count, source, error);

    int status = open_stream(paths[0], &stream, error);

    if (status < 0)
        return error_wrap(error, status, "%s", name);

    size_t size = stream_available(stream);

    if (is_cpu_file_name(name) && (!size || record_is_recognised(stream->next, size))) {
        stream_close(stream);
        return open_sets(paths, 1, source, error);
    }
    if (native->is_recognised(stream->next, size))
        status = native_open(stream, native, source, error);
    else
        status = read_foreign(stream, &reader, error);
    if (status < 0)
        return error_wrap(error, status, "%s", name);
    return reader ? linker_open(reader, name, source, error) : 0;
}
