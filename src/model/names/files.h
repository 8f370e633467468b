/* Files. The id is the identity; a path is only what the file was called at some time. */
#pragma once

#include "model/state.h"

struct path {
    uint64_t seen_ns; /* when a file last had it */
    char text[];
};

/* `text` is NULL, or is or was a file's path. */
static inline void path_keep_until(const char *text, uint64_t time_ns)
{
    struct path *path = text ? CONTAINER_OF(text, struct path, text) : NULL;

    if (path)
        path->seen_ns = MAX(path->seen_ns, time_ns);
}

/* The `_for` functions make what is not known yet, and return NULL for zero. */
struct file *file_for(struct model *model, uint64_t id);
void on_file(struct model *model, const struct file_event *event);
void files_find_loop(struct model *model, struct device *loop);
void files_free(struct model *model);
