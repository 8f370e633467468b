/* Steps that make a call wait for the process's own memory. */
#include "timing.h"
#include "verbs.h"

#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE_BYTES 4096

struct region {
    char *start;
    size_t size;
    atomic_bool is_gone;
};

static char *new_memory(size_t size)
{
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (memory == MAP_FAILED)
        err(1, "mmap");
    return memory;
}

void memory_return(struct step *step)
{
    volatile char *page = new_memory(PAGE_BYTES);

    page[0] = 'r';
    fputs("ready\n", stderr);
    process_await(step);

    struct timing timing = timing_start("fault", 0, PAGE_BYTES);

    timing_finish(&timing, page[0]);
}

/* Mapping over the region frees its pages with mmap_lock held for writing. */
static void *replace(void *context)
{
    struct region *region = context;

    if (mmap(region->start, region->size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
             0) == MAP_FAILED)
        err(1, "mmap");
    region->is_gone = true;
    return NULL;
}

void memory_contend(struct step *step)
{
    struct region region = {.size = (size_t)step_number(step, "size", PAGE_BYTES)};
    char *pages = new_memory(region.size);
    pthread_t thread;

    /* Reading maps the zero page, which fills page tables and takes no memory. */
    region.start = new_memory(region.size);
    madvise(pages, region.size, MADV_NOHUGEPAGE); /* fails where there are no huge pages */
    madvise(region.start, region.size, MADV_NOHUGEPAGE);
    if (madvise(region.start, region.size, MADV_POPULATE_READ) < 0 ||
        pthread_create(&thread, NULL, replace, &region))
        err(1, "%s", step->verb);
    for (size_t at = 0; !region.is_gone && at < region.size; at += PAGE_BYTES) {
        struct timing timing = timing_start("pread", 0, 1);

        timing_finish_or_exit(&timing, pread(step->fd, pages + at, 1, 0));
        usleep(1000);
    }
    pthread_join(thread, NULL);
}
