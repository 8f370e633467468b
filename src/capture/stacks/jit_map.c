#include "capture/stacks/jit_map.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_LINE_BYTES = 4096,
    MAX_FILE_BYTES = 256 << 20,
    MAX_FOUND = 1 << 16,
};

/* start size name */
static void add_function(struct jit_map *jit, char *line)
{
    struct jit_function function = {.start = strtoull(line, &line, 16)};

    function.size = strtoull(line, &line, 16);
    if (!function.size || *line != ' ')
        return;
    function.name = xstrndup(line + 1, strcspn(line + 1, "\r\n"));
    vec_push(&jit->functions, function);
    map_free(&jit->found); /* it may have taken the place of older code */
}

void jit_map_refresh(struct jit_map *jit, const struct code_map *code)
{
    char line[MAX_LINE_BYTES];

    snprintf(line, sizeof(line), "/tmp/perf-%u.map", jit->own_pid);

    int fd = code_map_open_path(code, line);

    if (fd < 0)
        return;

    FILE *file = must_allocate(fdopen(fd, "r"));

    /* A line without its end is still being written. */
    if (fseek(file, jit->bytes_read, SEEK_SET) == 0)
        while (jit->bytes_read < MAX_FILE_BYTES && fgets(line, sizeof(line), file) && !feof(file)) {
            jit->bytes_read = ftell(file);
            add_function(jit, line);
        }
    fclose(file);
}

const char *jit_map_find(struct jit_map *jit, uint64_t address)
{
    const char *name = map_get(&jit->found, address);

    if (name)
        return *name ? name : NULL;
    for (size_t i = jit->functions.count; !name && i-- > 0;)
        if (address - jit->functions.items[i].start < jit->functions.items[i].size)
            name = jit->functions.items[i].name;
    if (jit->found.count == MAX_FOUND)
        map_free(&jit->found);
    map_put(&jit->found, address, (void *)(name ? name : ""));
    return name && *name ? name : NULL;
}

void jit_map_free(struct jit_map *jit)
{
    vec_for_each (function, &jit->functions)
        free(function->name);
    vec_free(&jit->functions);
    map_free(&jit->found);
}
