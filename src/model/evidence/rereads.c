#include "model/evidence/rereads.h"

#include "model/state.h"

enum {
    PAGE_BYTES = 4096,
    RUN_PAGES = 64,
    SLOT_BITS = 16, /* 16 GiB if dense, in 1 MiB. A run that loses its slot counts as never read. */
    MOST_PAGES = 8 * RUN_PAGES,
};

struct read_pages {
    uint64_t key;
    uint64_t pages; /* a bit for each */
};

static struct read_pages *run_of(struct model *model, const struct file *file, uint64_t page)
{
    uint64_t key = (file->id * 0x9e3779b97f4a7c15ULL + page / RUN_PAGES) * 0x9e3779b97f4a7c15ULL;
    struct read_pages *run = &model->read_pages[key >> (64 - SLOT_BITS)];

    if (run->key != key)
        *run = (struct read_pages){key};
    return run;
}

void rereads_note(struct model *model, struct bio *bio)
{
    /* Only whole pages count: where blocks are smaller, a page can be read in parts. */
    uint64_t first = (bio->owners->offset + PAGE_BYTES - 1) / PAGE_BYTES;
    uint64_t end = MIN((bio->owners->offset + bio->bytes) / PAGE_BYTES, first + MOST_PAGES);
    uint64_t again = 0;

    if (!model->read_pages)
        model->read_pages = xcalloc(1 << SLOT_BITS, sizeof(*model->read_pages));
    for (uint64_t page = first, count; page < end; page += count) {
        struct read_pages *run = run_of(model, bio->owners->file, page);

        count = MIN(end - page, RUN_PAGES - page % RUN_PAGES);

        uint64_t pages = UINT64_MAX >> (RUN_PAGES - count) << page % RUN_PAGES;

        again += (uint64_t)__builtin_popcountll(run->pages & pages);
        run->pages |= pages;
    }
    bio->rereads = again && 2 * again >= end - first;
}
