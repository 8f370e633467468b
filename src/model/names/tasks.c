#include "model/names/tasks.h"

#include <stdio.h>

#include <xxhash.h>

/* It leads a process of its own until it is known to belong to another. */
struct thread *thread_add(struct model *model, uint32_t number)
{
    struct thread *thread = CATALOG_ADD(model, threads);

    thread->number = number;
    thread->process = CATALOG_ADD(model, processes);
    thread->waits_known_from_ns = NO_TIME;
    map_put(&model->threads, number, thread);
    return thread;
}

static void adopt(struct process *process, const struct thread *parent)
{
    if (process->parent || !parent)
        return;
    /* A damaged trace must not make a process its own ancestor. */
    for (const struct process *ancestor = parent->process; ancestor; ancestor = ancestor->parent)
        if (ancestor == process)
            return;
    process->parent = parent->process;
}

void on_task(struct model *model, struct thread *thread, const struct event *event)
{
    const struct task_event *task = &event->task;
    bool leads = !task->process || task->process == event->thread;

    if (thread->named && thread->birth != task->birth)
        thread = model->subject.thread = thread_add(model, event->thread);

    struct thread *leader = leads ? thread : thread_for(model, task->process);

    thread->named = true;
    thread->birth = task->birth;
    thread->tid = task->tid;
    memcpy(thread->comm, task->comm, COMM_SIZE);

    struct process *process = thread->process = leader->process;

    process->pid = task->pid;
    process->flags |= task->flags;
    process->has_threads |= !leads;
    /* It runs another program now. The probes send a title that is still true again. */
    if (leads && strncmp(process->comm, task->comm, COMM_SIZE) != 0)
        process->title[0] = '\0';
    if (leads || !leader->named)
        memcpy(process->comm, task->comm, COMM_SIZE);
    if (task->cgroup)
        process->cgroup = cgroup_for(model, task->cgroup);
    adopt(process, thread_for(model, task->parent));
}

struct cgroup *cgroup_for(struct model *model, uint32_t id)
{
    struct cgroup *cgroup = id ? map_get(&model->cgroups, id) : NULL;

    if (cgroup || !id)
        return cgroup;
    cgroup = xcalloc(1, sizeof(*cgroup));
    vec_push(&model->catalog.cgroups, cgroup);
    cgroup->index = (uint32_t)model->catalog.cgroups.count - 1;
    cgroup->id = id;
    map_put(&model->cgroups, id, cgroup);
    return cgroup;
}

struct cgroup *cgroup_at_path(const struct model *model, const char *path, size_t length)
{
    return map_get(&model->cgroups_by_path, XXH3_64bits(path, length));
}

static void file_by_path(struct model *model, struct cgroup *cgroup)
{
    size_t length = strlen(cgroup->path);

    cgroup->namesake = cgroup_at_path(model, cgroup->path, length);
    map_put(&model->cgroups_by_path, XXH3_64bits(cgroup->path, length), cgroup);
}

void on_cgroup(struct model *model, const struct text_event *event)
{
    struct cgroup *cgroup = cgroup_for(model, event->id);

    if (!cgroup)
        return;

    bool is_new = !cgroup->path;

    free(cgroup->path);
    cgroup->path = blob_copy(event->text.size ? event->text : (struct blob){"/", 1});
    cgroup_names_set_path(&cgroup->names, cgroup->path);
    if (cgroup->names.container_id)
        memcpy(cgroup->container, cgroup->names.container_id, CONTAINER_ID_DIGITS);
    if (is_new)
        file_by_path(model, cgroup);
}

void on_container(struct model *model, const struct container_event *event)
{
    struct cgroup *cgroup = cgroup_for(model, event->cgroup);
    char *name = blob_copy(event->name);
    char *pod = blob_copy(event->pod);

    if (cgroup)
        cgroup_names_set_container(&cgroup->names, event->runtime, name, pod);
    free(name);
    free(pod);
}

void on_title(struct model *model, const struct text_event *event)
{
    struct thread *leader = thread_for(model, event->id);

    if (leader)
        snprintf(leader->process->title, TITLE_SIZE, "%.*s", (int)MIN(event->text.size, TITLE_SIZE),
                 event->text.size ? event->text.data : "");
}

void tasks_free(struct model *model)
{
    vec_for_each (thread, &model->catalog.threads) {
        deque_free(&(*thread)->waits);
        free(*thread);
    }
    vec_for_each (process, &model->catalog.processes)
        free(*process);
    vec_for_each (cgroup, &model->catalog.cgroups) {
        cgroup_names_free(&(*cgroup)->names);
        free((*cgroup)->path);
        free(*cgroup);
    }
    vec_free(&model->spare_threads);
    vec_free(&model->spare_processes);
    vec_free(&model->catalog.threads);
    vec_free(&model->catalog.processes);
    vec_free(&model->catalog.cgroups);
    map_free(&model->threads);
    map_free(&model->cgroups);
    map_free(&model->cgroups_by_path);
}
