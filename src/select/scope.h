/* What a collector of statistics works on. Both are borrowed. */
#pragma once

#include "select/selection.h"

struct scope {
    struct model *model;
    const struct selection *selection;
};

/* Passes on the result of an allocation, and makes the model fail if there was no memory. */
static inline bool scope_check(const struct scope *scope, bool allocated)
{
    if (UNLIKELY(!allocated))
        model_out_of_memory(scope->model);
    return allocated;
}
