/* A growable first-in, first-out array with access by index. A zeroed one is empty. */
#pragma once

#include <string.h>

#include "base/vec.h"

#define DEQUE(type)      \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
        size_t first;    \
    }

#define deque_size(deque) ((deque)->count - (deque)->first)
#define deque_at(deque, index) ((deque)->items[(deque)->first + (index)])
#define deque_last(deque) ((deque)->items[(deque)->count - 1])
#define deque_push vec_push

/* Moving the items down once half are dead keeps the cost per item constant. */
#define deque_drop_first(deque)                                               \
    do {                                                                      \
        if (++(deque)->first * 2 >= (deque)->count) {                         \
            memmove((deque)->items, (deque)->items + (deque)->first,          \
                    deque_size(deque) * sizeof(__typeof__(*(deque)->items))); \
            (deque)->count -= (deque)->first;                                 \
            (deque)->first = 0;                                               \
        }                                                                     \
    } while (0)

#define deque_free(deque) (vec_free(deque), (void)((deque)->first = 0))
