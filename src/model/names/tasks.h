/* Threads, processes and cgroups. They outlive their exit, as their dirty pages do. */
#pragma once

#include "model/state.h"

/* The `_for` functions make what is not known yet, and return NULL for zero. */
RARELY_CALLED struct thread *thread_add(struct model *model, uint32_t number);

static inline struct thread *thread_for(struct model *model, uint32_t number)
{
    struct thread *thread = number ? map_get(&model->threads, number) : NULL;

    if (!thread)
        return number ? thread_add(model, number) : NULL;
    thread->lease.seen_ns = model->now_ns;
    return thread;
}

struct cgroup *cgroup_for(struct model *model, uint32_t id);
void on_task(struct model *model, struct thread *thread, const struct event *event);
void on_cgroup(struct model *model, const struct text_event *event);
struct cgroup *cgroup_at_path(const struct model *model, const char *path, size_t length);
void on_container(struct model *model, const struct container_event *event);
void on_title(struct model *model, const struct text_event *event);
void tasks_free(struct model *model);
