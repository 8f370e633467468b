#include "base/vec.h"

#include <string.h>

#include "base/macros.h"

bool vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t grown = MAX(wanted, *capacity * 2);
    void *array;

    memcpy(&array, items, sizeof(array));
    array = reallocarray(array, grown, item_size);
    if (!array)
        return false;
    memcpy(items, &array, sizeof(array));
    *capacity = grown;
    return true;
}
