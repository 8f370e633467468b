/*
 * Allocation that cannot fail. Memory whose size a user or a file chose, and which may well be
 * refused, is allocated directly and gets a message of its own.
 */
#pragma once

#include <stdlib.h>

#include "base/macros.h"

/* Aborts, unless the program defines its own, as the command line does. */
_Noreturn RARELY_CALLED void out_of_memory(void);

/* Also for a library's constructor that fails for no other reason. */
static inline __attribute__((returns_nonnull)) void *must_allocate(void *memory)
{
    if (UNLIKELY(!memory))
        out_of_memory();
    return memory;
}

static inline void *xmalloc(size_t size)
{
    return must_allocate(malloc(MAX(size, 1)));
}

static inline void *xcalloc(size_t count, size_t size)
{
    return must_allocate(calloc(MAX(count, 1), MAX(size, 1)));
}

/* Asks for memory that will soon be used. Unless it is inlined, GCC drops it as having no effect.
 */
static ALWAYS_INLINE void fetch_early(const void *start, size_t size)
{
    for (size_t offset = 0; offset < size; offset += 64)
        __builtin_prefetch((const char *)start + offset);
    __builtin_prefetch((const char *)start + size - 1);
}

void *xreallocarray(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));

/* `text` may be NULL if `size` is zero. */
char *xstrndup(const char *text, size_t size) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));
