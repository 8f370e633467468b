/* A growable array. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/memory.h"

#define VEC(type)        \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

/* `items` is the address of the array pointer. */
void vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

#define vec_reserve(vec, wanted) \
    ((wanted) <= (vec)->capacity \
         ? (void)0               \
         : vec_grow(&(vec)->items, &(vec)->capacity, (wanted), sizeof(__typeof__(*(vec)->items))))

#define vec_push(vec, ...) \
    (vec_reserve(vec, (vec)->count + 1), (void)((vec)->items[(vec)->count++] = (__VA_ARGS__)))

#define vec_for_each(item, vec)                          \
    for (__typeof__(*(vec)->items) *item = (vec)->items; \
         item && item < (vec)->items + (vec)->count; item++)

#define vec_sort(vec, compare)                                                             \
    ((vec)->count > 1                                                                      \
         ? qsort((vec)->items, (vec)->count, sizeof(__typeof__(*(vec)->items)), (compare)) \
         : (void)0)

#define vec_free(vec) \
    ((void)(free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0))
