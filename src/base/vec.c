#include "base/vec.h"

#include <string.h>

#include "base/macros.h"

void vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t grown = MAX(wanted, *capacity * 2);
    void *array;

    memcpy(&array, items, sizeof(array));
    array = xreallocarray(array, grown, item_size);
    memcpy(items, &array, sizeof(array));
    *capacity = grown;
}
