#include "event/protocols/codes.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static int compare_code(const void *number, const void *code)
{
    unsigned left = *(const unsigned *)number;
    unsigned right = ((const struct code *)code)->number;

    return (left > right) - (left < right);
}

const char *code_name(const struct codes *codes, unsigned number)
{
    const struct code *code =
        bsearch(&number, codes->items, codes->count, sizeof(*code), compare_code);

    return code ? code->name : NULL;
}

bool code_named(const struct codes *codes, const char *name, size_t length, uint16_t *number)
{
    for (const struct code *code = codes->items; code < codes->items + codes->count; code++)
        if (strlen(code->name) == length && strncasecmp(code->name, name, length) == 0) {
            *number = code->number;
            return true;
        }
    return false;
}
