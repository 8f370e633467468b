#include "model/io/pages.h"

#include "base/units.h"
#include "event/schema.h"
#include "model/evidence/evidence.h"
#include "model/io/owners.h"
#include "model/io/stacking.h"
#include "model/names/files.h"

enum {
    PAGE_BYTES = 4096, /* a larger page is several of these */
    RUN_PAGES = 32,
    RUN_BYTES = RUN_PAGES * PAGE_BYTES,

    MAX_DIRTY_RUNS = 1 << 17, /* 16 GiB if dense, in 26 MB */
    MAX_CLEAN_RUNS = 1 << 13,
    MAX_WRITE_LINKS = 1 << 19,
};

/* No call or bio covers more; the bound is for damaged traces. */
#define MAX_RANGE_BYTES (2 * GIB)

/* By then a page has been written or thrown away, though no bio said so. */
#define DIRTY_EXPIRY_NS (600 * NS_PER_S)

struct write_link {
    uint64_t call_id;
    uint32_t pages; /* those of the run that it still waits in */
};

/*
 * A run outlives its writeback for a while: a page can be dirtied again just before its bio is
 * queued, and can go out in several bios where blocks are smaller than pages.
 */
struct page_run {
    uint64_t key;
    uint64_t dirtied_ns;
    uint32_t dirty;              /* a bit for each page */
    uint32_t known;              /* those that have been seen dirtied or written back */
    uint32_t dirtier[RUN_PAGES]; /* a process's index, plus one */
    VEC(struct write_link) writes;
    struct list_node age;
};

/* The part of a byte range that lies in one run. */
struct slice {
    uint64_t key;
    uint64_t offset;
    uint64_t end;
    uint32_t pages;
};

static bool next_slice(const struct file *file, uint64_t end, struct slice *slice)
{
    uint64_t run = slice->end / RUN_BYTES;

    if (slice->end >= end)
        return false;
    slice->offset = slice->end;
    slice->end = slice->offset + MIN(end - slice->offset, RUN_BYTES - slice->offset % RUN_BYTES);
    slice->key = file->id * 0x9e3779b97f4a7c15ULL + run;

    unsigned first = slice->offset / PAGE_BYTES % RUN_PAGES;
    unsigned last = (slice->end - 1) / PAGE_BYTES % RUN_PAGES;

    slice->pages = (UINT32_MAX << first) & (UINT32_MAX >> (RUN_PAGES - 1 - last));
    return true;
}

#define for_each_slice(slice, file, offset, bytes) \
    for (struct slice slice = {.end = (offset)};   \
         next_slice(file, (offset) + MIN(bytes, MAX_RANGE_BYTES), &(slice));)

static struct process *dirtier_of(const struct model *model, const struct page_run *run,
                                  unsigned page)
{
    return run && run->dirtier[page] ? model->catalog.processes.items[run->dirtier[page] - 1]
                                     : NULL;
}

static struct list *list_of(struct model *model, const struct page_run *run)
{
    return run->dirty ? &model->pages.dirty : &model->pages.clean;
}

static void uncount(const struct model *model, const struct page_run *run, uint32_t pages)
{
    for (pages &= run->dirty; pages; pages &= pages - 1) {
        struct process *process = dirtier_of(model, run, (unsigned)__builtin_ctz(pages));

        if (process)
            process->dirty_bytes -= PAGE_BYTES;
    }
}

static void forget_oldest(struct model *model, struct list *list)
{
    struct page_run *run = CONTAINER_OF(list->first, struct page_run, age);

    uncount(model, run, run->dirty);
    list_remove(list, &run->age);
    map_remove(&model->pages.runs, run->key);
    model->pages.write_links -= run->writes.count;
    vec_free(&run->writes);
    free(run);
}

static void make_room(struct model *model)
{
    struct pages *pages = &model->pages;

    while (pages->dirty.first &&
           CONTAINER_OF(pages->dirty.first, struct page_run, age)->dirtied_ns + DIRTY_EXPIRY_NS <
               model->now_ns)
        forget_oldest(model, &pages->dirty);
    if (pages->dirty.count >= MAX_DIRTY_RUNS) {
        forget_oldest(model, &pages->dirty);
        model_count_loss(model, LOSS_TABLE_FULL, blob_of("owners of dirty pages"), 1);
    }
    while (pages->clean.count >= MAX_CLEAN_RUNS)
        forget_oldest(model, &pages->clean);
}

static struct page_run *run_for(struct model *model, uint64_t key)
{
    struct page_run *run = map_get(&model->pages.runs, key);

    if (run)
        return run;
    make_room(model);
    run = xcalloc(1, sizeof(*run));
    map_put(&model->pages.runs, key, run);
    run->key = key;
    list_append(&model->pages.clean, &run->age);
    return run;
}

static void set_dirty(struct model *model, struct page_run *run, uint32_t dirty)
{
    list_remove(list_of(model, run), &run->age);
    if (dirty & ~run->dirty)
        run->dirtied_ns = model->now_ns;
    run->dirty = dirty;
    run->known |= dirty;
    list_append(list_of(model, run), &run->age);
}

static void link_write(struct model *model, struct page_run *run, uint64_t call_id, uint32_t pages)
{
    size_t count = run->writes.count;

    if (count && run->writes.items[count - 1].call_id == call_id) {
        run->writes.items[count - 1].pages |= pages;
    } else if (model->pages.write_links >= MAX_WRITE_LINKS) {
        model_count_loss(model, LOSS_TABLE_FULL, blob_of("links from writes to their I/O"), 1);
    } else {
        vec_push(&run->writes, (struct write_link){call_id, pages});
        model->pages.write_links++;
    }
}

static bool is_buffered_write(const struct call *call, const struct file *file)
{
    return call->file == file && !(call->flags & CALL_DIRECT) &&
           call_direction(call->type) == CALL_WRITES;
}

/* A loop device's worker dirties its file for whoever wrote to the device. */
static struct process *true_dirtier(const struct model *model, const struct file *file,
                                    uint64_t offset)
{
    const struct thread *thread = model->subject.thread;

    if (thread && !(thread->process->flags & TASK_KERNEL))
        return thread->process;

    const struct bio *upper = file->loop ? loop_bio_at(model, file, offset) : NULL;

    return upper && upper->owner_count ? upper->owners[0].process : NULL;
}

void on_dirty(struct model *model, const struct dirty_event *event)
{
    const struct file *file = file_for(model, event->file);

    if (!file)
        return;

    const struct call *call = model->subject.thread ? model->subject.thread->call : NULL;
    struct process *process = true_dirtier(model, file, event->offset);

    if (process)
        evidence_note_dirtier(model, process);
    for_each_slice (slice, file, event->offset, event->bytes) {
        struct page_run *run = run_for(model, slice.key);

        uncount(model, run, slice.pages);
        for (uint32_t pages = slice.pages; pages; pages &= pages - 1) {
            run->dirtier[__builtin_ctz(pages)] = process ? process->index + 1 : 0;
            if (process)
                process->dirty_bytes += PAGE_BYTES;
        }
        set_dirty(model, run, run->dirty | slice.pages);
        /* Writeback can take the page before the call returns. */
        if (call && is_buffered_write(call, file))
            link_write(model, run, call->id, slice.pages);
    }
}

/* A write to a page that is dirty already makes no event of its own. */
void pages_note_write(struct model *model, const struct call *call)
{
    if (!call->file || !is_buffered_write(call, call->file) || call->result <= 0 ||
        !(call->flags & CALL_HAS_OFFSET) || !model->chosen[EVENT_DIRTY] ||
        !(model->info.layers & LAYER_BIT(LAYER_FS)))
        return;
    if (!call->file->device && !(call->file->filesystem && call->file->filesystem->devices.count))
        return;
    for_each_slice (slice, call->file, call->offset, (uint64_t)call->result) {
        struct page_run *run = run_for(model, slice.key);

        /* A written page that had no dirty event was already dirty when the trace began. */
        uint32_t pages = slice.pages & (run->dirty | ~run->known);

        if (pages) {
            set_dirty(model, run, run->dirty | pages);
            link_write(model, run, call->id, pages);
        }
    }
}

static void hand_over_writes(struct model *model, struct page_run *run, struct bio *bio,
                             uint32_t pages)
{
    size_t kept = 0;

    vec_for_each (link, &run->writes) {
        if ((link->pages & pages) &&
            !(bio->writers.count && bio->writers.items[bio->writers.count - 1] == link->call_id))
            vec_push(&bio->writers, link->call_id);
        link->pages &= ~pages;
        if (link->pages)
            run->writes.items[kept++] = *link;
    }
    model->pages.write_links -= run->writes.count - kept;
    run->writes.count = kept;
    if (!kept)
        vec_free(&run->writes);
}

void pages_write_back(struct model *model, struct bio *bio, struct file *file, uint64_t offset)
{
    bool is_data = bio->content != CONTENT_METADATA;

    for_each_slice (slice, file, offset, bio->bytes) {
        struct page_run *run = map_get(&model->pages.runs, slice.key);

        for (uint64_t at = slice.offset; at < slice.end;) {
            struct owner owner = {
                .process = dirtier_of(model, run, at / PAGE_BYTES % RUN_PAGES),
                .file = is_data ? file : NULL,
                .path = is_data ? file->path : NULL,
                .offset = is_data ? at : NO_OFFSET,
                .bytes = (uint32_t)MIN(slice.end - at, PAGE_BYTES - at % PAGE_BYTES),
            };

            owner.cgroup =
                owner.process && owner.process->cgroup ? owner.process->cgroup : bio->cgroup;
            owners_add(bio, owner);
            at += owner.bytes;
        }
        if (run) {
            uncount(model, run, slice.pages);
            hand_over_writes(model, run, bio, slice.pages);
            run->known |= slice.pages;
            set_dirty(model, run, run->dirty & ~slice.pages);
        }
    }
    /* Pages under writeback still count against the dirty limit. */
    bio->counts_as_dirty = true;
    for (uint32_t i = 0; i < bio->owner_count; i++)
        if (bio->owners[i].process)
            bio->owners[i].process->dirty_bytes += bio->owners[i].bytes;
}

void pages_keep_dirtiers(const struct model *model)
{
    map_for_each (entry, &model->pages.runs)
        for (unsigned page = 0; page < RUN_PAGES; page++) {
            const struct page_run *run = entry->value;
            struct process *process = dirtier_of(model, run, page);

            if (process)
                process->lease.seen_ns = model->now_ns;
        }
}

void pages_free(struct model *model)
{
    while (model->pages.dirty.first)
        forget_oldest(model, &model->pages.dirty);
    while (model->pages.clean.first)
        forget_oldest(model, &model->pages.clean);
    map_free(&model->pages.runs);
}
