#include "model/activity.h"

static const char *const completion_items[] = {"done", "pending", "began_before", "lost"};
const struct names completion_names = {completion_items, ARRAY_SIZE(completion_items)};

void bio_free_tree(struct bio *root)
{
    for (struct bio *next = root; next;) {
        struct bio *bio = next;

        if (bio->first_child) {
            next = bio->first_child;
            bio->first_child = next->next_sibling;
            continue;
        }
        next = bio->parent;
        if (bio->owners != &bio->only_owner)
            free(bio->owners);
        for (size_t i = 0; i < ARRAY_SIZE(bio->commands); i++)
            if (bio->commands[i])
                driver_command_release(bio->commands[i]);
        if (bio->writers.items)
            free(bio->writers.items);
        pool_give(bio->pool, bio);
    }
}

void call_free(struct call *call)
{
    vec_for_each (bio, &call->bios)
        bio_release(*bio);
    if (call->bios.items != &call->only_bio)
        free(call->bios.items);
    if (call->given_path)
        free(call->given_path);
    pool_give(call->pool, call);
}

const struct bio *bio_next_in_tree(const struct bio *top, const struct bio *bio)
{
    if (bio->first_child)
        return bio->first_child;
    while (bio != top && !bio->next_sibling)
        bio = bio->parent;
    return bio == top ? NULL : bio->next_sibling;
}

uint64_t bio_io_id(const struct bio *bio)
{
    return bio->io_id ? bio->io_id : bio->flushes[0].io_id;
}

const char *call_path(const struct call *call)
{
    return call->file_path ? call->file_path : call->given_path;
}

bool owner_continues(const struct owner *last, const struct owner *next)
{
    return last->process == next->process && last->file == next->file && last->path == next->path &&
           last->cgroup == next->cgroup &&
           next->offset == (last->offset == NO_OFFSET ? NO_OFFSET : last->offset + last->bytes);
}

static void add_owner(struct io_links *links, const struct owner *owner)
{
    size_t count = links->owners.count;

    if (!owner->process && !owner->file && !owner->cgroup)
        return;
    if (!count || !owner_continues(&links->owners.items[count - 1], owner))
        vec_push(&links->owners, *owner);
    else
        links->owners.items[count - 1].bytes += owner->bytes;
}

static int compare_ids(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a;
    uint64_t right = *(const uint64_t *)b;

    return (left > right) - (left < right);
}

size_t ids_sort_unique(uint64_t *ids, size_t count)
{
    size_t kept = 0;

    if (count > 1)
        qsort(ids, count, sizeof(*ids), compare_ids);
    for (size_t i = 0; i < count; i++)
        if (ids[i] && (!kept || ids[i] != ids[kept - 1]))
            ids[kept++] = ids[i];
    return kept;
}

void io_links_gather(struct io_links *links, const struct io *io)
{
    links->owners.count = links->calls.count = links->parents.count = 0;
    for (uint32_t i = 0; i < io->bio_count; i++) {
        const struct bio *bio = io->bios[i];

        vec_push(&links->calls, bio->call_id);
        if (bio->parent)
            vec_push(&links->parents, bio_io_id(bio->parent));
        /* A flush serves its bios, but carries none of their data. */
        if (io->op == OP_FLUSH)
            continue;
        vec_for_each (writer, &bio->root->writers)
            vec_push(&links->calls, *writer);
        for (uint32_t owner = 0; owner < bio->owner_count; owner++)
            add_owner(links, &bio->owners[owner]);
    }
    links->calls.count = ids_sort_unique(links->calls.items, links->calls.count);
    links->parents.count = ids_sort_unique(links->parents.items, links->parents.count);
}

void io_links_free(struct io_links *links)
{
    vec_free(&links->owners);
    vec_free(&links->calls);
    vec_free(&links->parents);
}
