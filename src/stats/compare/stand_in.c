#include "stats/compare/stand_in.h"

#include <string.h>

static int compare_listed_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* NULL unless there is exactly one. */
static const char *only_one_missing(const name_list *list, const name_list *other)
{
    const char *missing = NULL;

    vec_for_each (name, list) {
        if (other->count &&
            bsearch(name, other->items, other->count, sizeof(*name), compare_listed_names))
            continue;
        if (missing && strcmp(missing, *name) != 0)
            return NULL;
        missing = *name;
    }
    return missing;
}

struct stand_in stand_in_find(name_list lists[SIDE_COUNT])
{
    vec_sort(&lists[BEFORE], compare_listed_names);
    vec_sort(&lists[AFTER], compare_listed_names);

    const char *before = only_one_missing(&lists[BEFORE], &lists[AFTER]);
    const char *after = only_one_missing(&lists[AFTER], &lists[BEFORE]);

    vec_free(&lists[BEFORE]);
    vec_free(&lists[AFTER]);
    return before && after ? (struct stand_in){{before, after}} : (struct stand_in){0};
}

const char *later_name(const struct stand_in *stand_in, const char *name)
{
    const char *before = stand_in->names[BEFORE];

    return before && name && strcmp(name, before) == 0 ? stand_in->names[AFTER] : name;
}
