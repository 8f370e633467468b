/* What a collector of statistics works on. Both are borrowed. */
#pragma once

#include "select/selection.h"

struct scope {
    struct model *model;
    const struct selection *selection;
};
