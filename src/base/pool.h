/* Reuses records of one size that come and go with every I/O. A zeroed one is empty. */
#pragma once

#include "base/memory.h"

enum {
#ifdef INSTRUMENTED
    POOL_SPARES = 0, /* so that the sanitizer sees each record's end */
#else
    POOL_SPARES = 1024,
#endif
};

struct pool_spare {
    struct pool_spare *next;
};

struct pool {
    struct pool_spare *spares;
    size_t count;
};

/* It is not cleared. */
static inline void *pool_take(struct pool *pool, size_t size)
{
    struct pool_spare *spare = pool->spares;

    if (UNLIKELY(!spare))
        return xmalloc(size);
    pool->spares = spare->next;
    pool->count--;
    return spare;
}

static inline void pool_give(struct pool *pool, void *record)
{
    struct pool_spare *spare = record;

    if (UNLIKELY(pool->count == POOL_SPARES)) {
        free(record);
        return;
    }
    spare->next = pool->spares;
    pool->spares = spare;
    pool->count++;
}

static inline void pool_free(struct pool *pool)
{
    while (pool->spares)
        free(pool_take(pool, 0));
}
