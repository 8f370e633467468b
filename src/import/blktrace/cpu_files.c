#include "import/blktrace/cpu_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/io/open_files.h"
#include "base/units.h"
#include "import/input/wrappers.h"

#define INFIX ".blktrace."

/* The length of the name up to the end of its CPU number, or zero if it has none. */
static size_t length_without_suffix(const char *name, size_t *stem_length)
{
    const char *infix = NULL;

    for (const char *found = name; (found = strstr(found, INFIX)); found++)
        infix = found;
    if (!infix)
        return 0;

    const char *number = infix + strlen(INFIX);
    const char *suffix = number + strspn(number, "0123456789");

    *stem_length = (size_t)(infix - name);
    if (suffix == number || (*suffix && !is_compressor_suffix(suffix)))
        return 0;
    return (size_t)(suffix - name);
}

bool is_cpu_file_name(const char *path)
{
    size_t stem_length;

    return length_without_suffix(path, &stem_length);
}

/* `wanted` is a member's name, or any of "sda", "sda." ... "sda.blktrace."; empty for all sets. */
static bool is_member(const char *name, const char *wanted)
{
    size_t stem_length;
    size_t wanted_length = strlen(wanted);

    /* macOS keeps a file's attributes in a second one, which its archives then carry along. */
    if (!length_without_suffix(name, &stem_length) || strncmp(name, "._", 2) == 0)
        return false;
    if (length_without_suffix(wanted, &wanted_length))
        return wanted_length == stem_length && strncmp(name, wanted, stem_length) == 0;
    wanted_length = strlen(wanted);
    return !wanted_length ||
           (wanted_length >= stem_length && wanted_length <= stem_length + strlen(INFIX) &&
            strncmp(name, wanted, wanted_length) == 0);
}

static int add_members(const char *folder, const char *wanted, struct path_list *found)
{
    DIR *listing = opendir(folder);
    int count = 0;

    if (!listing)
        return 0;
    for (struct dirent *entry; (entry = readdir(listing));) {
        if (!is_member(entry->d_name, wanted))
            continue;
        vec_push(found, xasprintf("%s/%s", folder, entry->d_name));
        count++;
    }
    closedir(listing);
    return count;
}

int cpu_files_find(const char *path, struct path_list *found)
{
    const char *slash = strrchr(path, '/');
    char folder[PATH_MAX] = ".";
    char resolved[PATH_MAX];
    const char *wanted = slash ? slash + 1 : path;
    struct stat file;

    if (stat(path, &file) == 0 && S_ISDIR(file.st_mode)) {
        snprintf(folder, sizeof(folder), "%s", path);
        wanted = "";
    } else if (slash) {
        snprintf(folder, sizeof(folder), "%.*s", (int)(wanted - path), path);
    }
    return realpath(folder, resolved) ? add_members(resolved, wanted, found) : 0;
}

static const char *suffix_of(const char *path)
{
    size_t stem_length;

    return path + length_without_suffix(path, &stem_length);
}

/* Also true of a file and its compressed copy. */
static bool is_same_file(const char *a, const char *b)
{
    return suffix_of(a) - a == suffix_of(b) - b && strncmp(a, b, (size_t)(suffix_of(a) - a)) == 0;
}

/* Of several copies, one that can be read comes first. */
static int compare_paths(const void *first, const void *second)
{
    const char *a = *(char *const *)first, *b = *(char *const *)second;
    int readable = is_readable_suffix(suffix_of(b)) - is_readable_suffix(suffix_of(a));

    return readable && is_same_file(a, b) ? readable : strverscmp(a, b);
}

static void drop_repeats(struct path_list *paths)
{
    size_t kept = 0;

    vec_sort(paths, compare_paths);
    vec_for_each (path, paths) {
        if (kept && is_same_file(paths->items[kept - 1], *path))
            free(*path);
        else
            paths->items[kept++] = *path;
    }
    paths->count = kept;
}

/* blktrace makes a file for every CPU that is online, even if it stays empty. */
static void find_missing(const struct path_list *paths, struct cpu_set *set)
{
    const char *previous = "", *example = NULL;
    unsigned long expected = 0, missing = 0, example_cpu = 0;

    vec_for_each (path, paths) {
        size_t stem_length = 0;

        length_without_suffix(*path, &stem_length);

        size_t prefix_length = stem_length + strlen(INFIX);
        unsigned long cpu = strtoul(*path + prefix_length, NULL, 10);

        if (strncmp(previous, *path, prefix_length) != 0)
            expected = 0;
        if (cpu > expected && cpu < MAX_CPU_FILES) {
            example_cpu = example ? example_cpu : expected;
            example = example ? example : *path;
            missing += cpu - expected;
        }
        previous = *path;
        expected = cpu + 1;
        set->cpus = MAX(set->cpus, (uint32_t)MIN(expected, MAX_CPU_FILES));
    }
    if (!example)
        return;

    const char *name = strrchr(example, '/') + 1;
    size_t stem_length = 0;

    length_without_suffix(name, &stem_length);
    snprintf(set->missing, sizeof(set->missing), "%.*s" INFIX "%lu%s%s missing, unless %s offline",
             (int)MIN(stem_length, 100), name, example_cpu, missing > 1 ? " and " : " is",
             missing > 1 ? format_counted(missing - 1, "more file are", "more files are").text : "",
             missing > 1 ? "those CPUs were" : "that CPU was");
}

static int check_member(const char *path, struct stream *stream, struct error *error)
{
    if (!strcmp(suffix_of(path), ".br"))
        return error_set(error, -EINVAL,
                         "it is compressed with brotli; decompress it first: brotli -d FILE...");
    return wrapper_refuse(stream, error);
}

static int open_member(const char *path, size_t file_count, struct stream_list *streams,
                       struct error *error)
{
    const char *name = strrchr(path, '/') + 1;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stream *stream;

    if (fd < 0)
        return error_set(error, -errno, "cannot open %s: %s", path, strerror(errno));

    int status = stream_open(fd, cpu_file_buffer_bytes(file_count), &stream, error);

    if (status == 0)
        status = check_member(path, stream, error);
    if (status == 0 && (stream_available(stream) || stream->damage)) {
        stream->name = xstrdup(name);
        vec_push(streams, stream);
        return 0;
    }
    stream_close(stream);
    return status < 0 ? error_wrap(error, status, "%s", name) : 0;
}

int cpu_files_open(struct path_list *paths, struct cpu_set *set, struct error *error)
{
    int status = 0;

    drop_repeats(paths);
    if (paths->count > MAX_CPU_FILES)
        return error_set(error, -E2BIG, "over %d blktrace files; give those of fewer devices",
                         MAX_CPU_FILES);
    find_missing(paths, set);
    allow_open_files(paths->count);
    for (size_t i = 0; i < paths->count && status == 0; i++)
        status = open_member(paths->items[i], paths->count, &set->streams, error);
    return status;
}

void path_list_free(struct path_list *list)
{
    vec_for_each (path, list)
        free(*path);
    vec_free(list);
}

size_t cpu_file_buffer_bytes(size_t file_count)
{
    return MAX(MIN(8 * MIB / file_count, 64 * KIB), 2 * KIB);
}
