#include "model/names/recycle.h"

#include "model/evidence/evidence.h"

#include "model/io/pages.h"
#include "model/names/files.h"

#define KEEP(model, entity) ((entity) ? (void)((entity)->lease.seen_ns = (model)->now_ns) : (void)0)

static bool has_lapsed(const struct lease *lease, uint64_t before_ns)
{
    return !lease->is_spare && !lease->pins && lease->seen_ns < before_ns;
}

static void keep_calls(const struct model *model, const struct list *calls)
{
    list_for_each (call, calls, struct call, open) {
        KEEP(model, call->thread);
        KEEP(model, call->worker);
        KEEP(model, call->ender);
        KEEP(model, call->file);
        KEEP(model, call->directory);
        path_keep_until(call->file_path, model->now_ns);
    }
}

static void keep_what_is_open(const struct model *model)
{
    keep_calls(model, &model->open_calls);
    keep_calls(model, &model->peers.open_calls);
    list_for_each (bio, &model->bios_in_flight, struct bio, in_flight) {
        KEEP(model, bio->submitter);
        KEEP(model, bio->root->submitter);
        path_keep_until(bio->root->call_path, model->now_ns);
        for (struct owner *owner = bio->owners; owner < bio->owners + bio->owner_count; owner++) {
            KEEP(model, owner->process);
            KEEP(model, owner->file);
            path_keep_until(owner->path, model->now_ns);
        }
    }
    map_for_each (entry, &model->requests)
        KEEP(model, ((struct io *)entry->value)->submitter);
    list_for_each (command, &model->open_commands, struct driver_command, open)
        KEEP(model, command->sender);
    pages_keep_dirtiers(model);
}

static void recycle_threads(struct model *model, uint64_t before_ns, thread_test *is_gone)
{
    vec_for_each (entry, &model->catalog.threads) {
        struct thread *thread = *entry;
        bool was_replaced = map_get(&model->threads, thread->number) != thread;

        if (has_lapsed(&thread->lease, before_ns) && !thread->queued_bios.count &&
            (was_replaced || !is_gone || is_gone(thread))) {
            if (!was_replaced)
                map_remove(&model->threads, thread->number);
            while (deque_size(&thread->waits))
                thread_drop_wait(model, thread);
            deque_free(&thread->waits);
            thread->lease.is_spare = true;
            vec_push(&model->spare_threads, thread);
            model->audit.names_recycled++;
        }
        if (!thread->lease.is_spare)
            KEEP(model, thread->process);
    }
}

static void recycle_processes(struct model *model, uint64_t before_ns)
{
    vec_for_each (entry, &model->catalog.processes) {
        if ((*entry)->lease.is_spare || has_lapsed(&(*entry)->lease, before_ns))
            continue;
        /* Selection goes by descent. An ancestor that is kept sees to its own. */
        for (struct process *ancestor = (*entry)->parent;
             ancestor && has_lapsed(&ancestor->lease, before_ns); ancestor = ancestor->parent)
            ancestor->lease.seen_ns = before_ns;
    }
    vec_for_each (entry, &model->catalog.processes)
        if (has_lapsed(&(*entry)->lease, before_ns)) {
            (*entry)->lease.is_spare = true;
            (*entry)->parent = NULL;
            vec_push(&model->spare_processes, *entry);
        }
}

static void recycle_files(struct model *model, uint64_t before_ns)
{
    VEC(uint64_t) unused = {0};

    vec_for_each (entry, &model->catalog.files) {
        struct file *file = *entry;

        if (has_lapsed(&file->lease, before_ns)) {
            map_remove(&model->files, file->id);
            *file = (struct file){file->index, .lease.is_spare = true};
            vec_push(&model->spare_files, file);
            model->audit.names_recycled++;
        }
        path_keep_until(file->path, model->now_ns);
    }
    map_for_each (entry, &model->paths)
        if (((struct path *)entry->value)->seen_ns < before_ns)
            vec_push(&unused, entry->key);
    vec_for_each (key, &unused)
        free(map_remove(&model->paths, *key));
    vec_free(&unused);
}

void names_recycle(struct model *model, uint64_t before_ns, thread_test *is_gone)
{
    before_ns = MIN(before_ns, model->now_ns);
    keep_what_is_open(model);
    recycle_threads(model, before_ns, is_gone);
    recycle_processes(model, before_ns);
    recycle_files(model, before_ns);
}
