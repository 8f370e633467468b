#include "model/names/tasks.h"

#include <xxhash.h>

enum {
    CONTAINER_ID_DIGITS = 64
};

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

/* Docker, containerd, CRI-O and Podman all put the id's 64 hex digits in the cgroup's name. */
static void find_container(struct cgroup *cgroup)
{
    for (const char *next = cgroup->path; *next;) {
        size_t digits = strspn(next, "0123456789abcdef");

        if (digits == CONTAINER_ID_DIGITS)
            memcpy(cgroup->container, next, digits);
        next += MAX(digits, 1);
    }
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
    find_container(cgroup);
    if (is_new)
        file_by_path(model, cgroup);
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
