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
#include "import/input/wrappers.h"
#include "import/join/linker.h"
#include "import/native.h"
#include "import/text.h"

enum {
    BUFFER_BYTES = 64 * KIB,
    MAGIC_BYTES = 64,
    SNIFF_BYTES = 512,
};

#define STARTS_WITH(stream, literal) stream_starts_with(stream, literal, sizeof(literal) - 1)

/* Latin letters in UTF-16 or UTF-32 have zeros at every other place. */
static bool is_wide_text(const char *start, size_t size)
{
    size_t zeros[2] = {0};

    for (size_t i = 0; i < size; i++)
        zeros[i % 2] += !start[i];
    return MAX(zeros[0], zeros[1]) >= size / 2 - 1 && zeros[0] + zeros[1] <= size * 3 / 4 + 1 &&
           size >= MAGIC_BYTES;
}

/* What to do about a file that is none of the formats, or NULL if it may be text. */
static const char *remedy_for(const struct stream *stream)
{
    size_t size = MIN(stream_available(stream), MAGIC_BYTES);

    if (stream->damage && !size)
        return "its compressed data is damaged; get a whole copy";
    if (!size)
        return "it is empty; check that the tracer ran";
    if (is_wide_text(stream->next, size))
        return "it is UTF-32, or UTF-16 with no byte order mark; convert it, as with "
               "`iconv -f UTF-16LE -t UTF-8 FILE`";
    if (memchr(stream->next, 0, size))
        return "not a trace; " IMPORTED_FORMATS;
    return NULL;
}

/* Takes the set's streams. */
static int read_blktrace(struct cpu_set *set, int status, struct import_reader **reader,
                         struct error *error)
{
    if (status == 0 && !set->streams.count)
        status = error_set(error, -ENODATA, "the files are empty; check that blktrace ran");
    if (status < 0)
        stream_list_close(&set->streams);
    else
        *reader = blktrace_open(set);
    return status;
}

/* Takes `stream`. */
static int read_foreign(struct stream *stream, struct import_reader **reader, struct error *error)
{
    struct cpu_set sorted = {0};
    const char *format = NULL;
    int status;

    if (record_is_recognised(stream->next, stream_available(stream)))
        return read_blktrace(&sorted, blktrace_sort(stream, &sorted.streams, error), reader, error);
    if (STARTS_WITH(stream, "\x17\x08\x44tracing")) {
        format = "trace.dat";
        status = trace_dat_as_text(stream, &stream, error);
    } else {
        status = stream_fill(stream, SNIFF_BYTES, error);
        if (status == 0)
            status = wrapper_refuse(stream, error);
        if (status == 0 && remedy_for(stream))
            status = error_set(error, -EINVAL, "%s", remedy_for(stream));
        if (status < 0)
            stream_close(stream);
    }
    if (status == 0)
        *reader = text_open(stream, format);
    return status;
}

static int open_sets(const char *const *paths, size_t count, struct source **source,
                     struct error *error)
{
    struct path_list found = {0};
    struct cpu_set set = {0};
    struct import_reader *reader = NULL;
    const char *path = paths[0];
    struct stat file;
    int status = 1;

    for (size_t i = 0; i < count && status > 0; i++) {
        path = paths[i];
        status = cpu_files_find(path, &found);
    }
    if (status > 0)
        status = cpu_files_open(&found, &set, error);
    else if (status == 0 && stat(path, &file) != 0)
        status = error_set(error, -errno, "%s", strerror(errno));
    else if (status == 0)
        status = error_set(error, -EINVAL, "%s",
                           S_ISDIR(file.st_mode)
                               ? "the folder has no NAME.blktrace.N files; give a file within it"
                               : "only blktrace's NAME.blktrace.N files can be read together; "
                                 "give one trace at a time");
    path_list_free(&found);
    status = read_blktrace(&set, status, &reader, error);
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

struct file_identity {
    uint64_t device;
    uint64_t inode;
};

typedef VEC(struct file_identity) file_list;

/* With the rest of its set, where it is a member, the prefix or the folder of one. */
static void add_files(const char *path, bool as_set, file_list *files)
{
    struct path_list members = {0};
    struct stat file;

    if (as_set)
        cpu_files_find(path, &members);
    vec_push(&members, xstrdup(strcmp(path, "-") == 0 ? "/dev/stdin" : path));
    vec_for_each (member, &members)
        if (stat(*member, &file) == 0 && S_ISREG(file.st_mode))
            vec_push(files, (struct file_identity){file.st_dev, file.st_ino});
    path_list_free(&members);
}

static int compare_identities(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct file_identity));
}

bool import_reads(const char *const *paths, size_t path_count, const char *other, bool as_set)
{
    file_list inputs = {0}, others = {0};
    bool found = false;

    add_files(other, as_set, &others);
    vec_sort(&others, compare_identities);
    for (size_t i = 0; i < path_count && others.count && !found; i++) {
        inputs.count = 0;
        add_files(paths[i], names_no_file(paths[i]) || is_cpu_file_name(paths[i]), &inputs);
        vec_for_each (input, &inputs)
            found |= bsearch(input, others.items, others.count, sizeof(*input),
                             compare_identities) != NULL;
    }
    vec_free(&inputs);
    vec_free(&others);
    return found;
}
