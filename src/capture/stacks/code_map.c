#include "capture/stacks/code_map.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    MAX_BUILD_ID_BYTES = 64,
    MAX_SEGMENT_GAP = 4 << 20, /* a linker may align segments to huge pages */
};

/* start-end permissions offset major:minor inode path */
static struct mapped_file parse_mapping(char *line, uint64_t *offset)
{
    struct mapped_file mapping = {.start = strtoull(line, &line, 16)};

    mapping.end = mapping.first_end = strtoull(line + 1, &line, 16);
    if (strlen(line) < strlen(" rwxp "))
        return mapping;
    if (line[3] == 'x') {
        mapping.code_start = mapping.start;
        mapping.code_end = mapping.end;
    }
    *offset = strtoull(line + strlen(" rwxp"), &line, 16);
    mapping.device = strtoull(line, &line, 16) << 32;
    mapping.device |= strtoull(line + (*line == ':'), &line, 16);
    mapping.inode = strtoull(line, &line, 10);
    mapping.path = line + strspn(line, " ");
    mapping.path[strcspn(mapping.path, "\n")] = '\0';
    return mapping;
}

static void drop_last_if_data(struct code_map *map)
{
    if (map->files.count && !map->files.items[map->files.count - 1].code_end)
        free(map->files.items[--map->files.count].path);
}

/* A piece of a file that is mapped apart, as V8 does with its own code, is left to the JIT's map.
 */
static void add_mapping(struct code_map *map, struct mapped_file mapping, uint64_t offset)
{
    struct mapped_file *last = map->files.count ? &map->files.items[map->files.count - 1] : NULL;

    if (last && last->inode == mapping.inode && last->device == mapping.device &&
        mapping.start - last->end <= MAX_SEGMENT_GAP) {
        last->end = mapping.end;
        last->code_start = last->code_end ? last->code_start : mapping.code_start;
        last->code_end = MAX(last->code_end, mapping.code_end);
        return;
    }
    if (offset)
        return;
    drop_last_if_data(map);
    mapping.path = xstrdup(mapping.path);
    vec_push(&map->files, mapping);
}

/* Returns whether these are the mappings of the run that has this layout. */
static bool read_mappings(struct code_map *map, FILE *maps, const struct code_layout *layout)
{
    bool has_code = false;
    bool has_stack = false;
    char *line = NULL;
    size_t size = 0;

    while (getline(&line, &size, maps) > 0) {
        uint64_t offset = 0;
        struct mapped_file mapping = parse_mapping(line, &offset);

        has_code |= mapping.start <= layout->code_start && layout->code_start < mapping.end;
        has_stack |= mapping.start <= layout->stack_top && layout->stack_top < mapping.end;
        if (mapping.inode)
            add_mapping(map, mapping, offset);
    }
    drop_last_if_data(map);
    free(line);
    return has_code && has_stack;
}

bool code_map_read(struct code_map *map, uint32_t pid, const struct code_layout *layout)
{
    char path[64];

    snprintf(path, sizeof(path), "/proc/%u/root", pid);
    *map = (struct code_map){.pid = pid, .root = open(path, O_PATH | O_CLOEXEC)};
    snprintf(path, sizeof(path), "/proc/%u/maps", pid);

    FILE *maps = fopen(path, "re");
    bool found = maps && read_mappings(map, maps, layout);

    if (maps)
        fclose(maps);
    vec_for_each (file, &map->files)
        map->hash = XXH3_64bits_withSeed(file, offsetof(struct mapped_file, path), map->hash);
    if (!found)
        code_map_free(map);
    return found;
}

void code_map_free(struct code_map *map)
{
    vec_for_each (file, &map->files)
        free(file->path);
    vec_free(&map->files);
    if (map->root >= 0)
        close(map->root);
}

/* The process chose the path, so it is looked at before it is opened: it may be a device. */
static int reopen_if_regular(int found, uint64_t inode)
{
    struct stat status;
    char path[32];
    int fd = -1;

    if (found < 0)
        return -1;
    snprintf(path, sizeof(path), "/proc/self/fd/%d", found);
    if (fstat(found, &status) == 0 && S_ISREG(status.st_mode) && (!inode || status.st_ino == inode))
        fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    close(found);
    return fd;
}

/* A link in a container must not lead out of it. */
static int find_in_root(const struct code_map *map, const char *path)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};

    return (int)syscall(SYS_openat2, map->root, path, &how, sizeof(how));
}

int code_map_open_path(const struct code_map *map, const char *path)
{
    return reopen_if_regular(find_in_root(map, path), 0);
}

int code_map_open(const struct code_map *map, const struct mapped_file *file)
{
    char link[96];
    int fd = reopen_if_regular(find_in_root(map, file->path), file->inode);

    /* After a plain chroot, the path is as we see it. */
    if (fd < 0)
        fd = reopen_if_regular(open(file->path, O_PATH | O_CLOEXEC), file->inode);
    if (fd >= 0)
        return fd;
    /* An upgrade has replaced it. This link lasts only as long as the process, and needs root. */
    snprintf(link, sizeof(link), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, map->pid, file->start,
             file->first_end);
    return reopen_if_regular(open(link, O_PATH | O_CLOEXEC), 0);
}

int code_map_open_debug_file(const struct code_map *map, const unsigned char *build_id, int size)
{
    char digits[2 * MAX_BUILD_ID_BYTES + 1];
    char path[PATH_MAX];

    if (size < 2 || size > MAX_BUILD_ID_BYTES)
        return -1;
    for (size_t i = 0; i < (size_t)size; i++)
        snprintf(digits + 2 * i, 3, "%02x", build_id[i]);
    snprintf(path, sizeof(path), "/usr/lib/debug/.build-id/%.2s/%s.debug", digits, digits + 2);

    int fd = code_map_open_path(map, path);

    return fd >= 0 ? fd : reopen_if_regular(open(path, O_PATH | O_CLOEXEC), 0);
}
