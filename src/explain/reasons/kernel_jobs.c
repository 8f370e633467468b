#include "explain/reasons/kernel_jobs.h"

#include "model/bio_facts.h"
#include "model/settings.h"

static bool is_sync_thread(const struct process *process)
{
    return process_is_kthread(process, "md*_res*");
}

bool is_lazy_init(const struct process *process)
{
    return process_is_kthread(process, "ext4lazyinit");
}

bool is_commit_thread(const struct process *process)
{
    return process_is_kthread(process, "btrfs-transacti*") ||
           process_is_kthread(process, "f2fs_ckpt-*") || process_is_kthread(process, "f2fs_gc-*");
}

bool is_kworker(const struct process *process)
{
    return process_is_kthread(process, "kworker/*");
}

static bool is_md_daemon(const struct process *process)
{
    return process_is_kthread(process, "md*_raid*");
}

/* FUA is dropped where a disk has no cache, but a resync's writes are never synchronous. */
bool bio_is_md_metadata(const struct bio *bio)
{
    if (bio->parent || bio->op != OP_WRITE || !(bio->flags & BLOCK_SYNC) || !bio->submitter)
        return false;
    return is_md_daemon(bio->submitter->process) ||
           (is_kworker(bio->submitter->process) && (bio->flags & BLOCK_META));
}

static bool is_named_after(const struct process *process, const char *array, size_t length)
{
    return strncmp(process->comm, array, length) == 0 && process->comm[length] == '_';
}

bool md_is_syncing(const struct model *model, const struct device *array)
{
    const char *action =
        array->flags & DEVICE_MD ? device_setting(model, array, "sync_action") : NULL;

    return action && strcmp(action, "idle") != 0 && strcmp(action, "frozen") != 0;
}

/* The array whose own thread it is, while that is being synced; or NULL. */
static const struct device *syncing_array_of(const struct model *model,
                                             const struct process *process)
{
    const struct device *array = NULL;

    if (!is_md_daemon(process))
        return NULL;
    vec_for_each (device, &model_catalog(model)->devices)
        if (is_named_after(process, (*device)->name, strlen((*device)->name)))
            array = *device;
    return array && md_is_syncing(model, array) ? array : NULL;
}

bool is_md_sync(const struct model *model, const struct process *process)
{
    return is_sync_thread(process) || syncing_array_of(model, process);
}

const struct process *job_behind(const struct model *model, const struct process *process)
{
    const struct catalog *catalog = model_catalog(model);
    const struct device *array = syncing_array_of(model, process);

    if (!array)
        return process;
    for (size_t i = catalog->threads.count; i-- > 0;) {
        const struct process *job = catalog->threads.items[i]->process;

        if (is_named_after(job, array->name, strlen(array->name)) && is_sync_thread(job))
            return job;
    }
    return process;
}
