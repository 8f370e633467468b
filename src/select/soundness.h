/* Whether a trace that has been read to its end tells the whole story. */
#pragma once

#include <string.h>

#include "model/model.h"

/* Only iotrail's own format marks its end. Damage that was reported already explains itself. */
static inline bool trace_ends_abruptly(const struct model *model)
{
    const struct audit *audit = model_audit(model);

    vec_for_each (loss, &audit->losses)
        if (loss->reason == LOSS_DAMAGE)
            return false;
    return !audit->ended && strcmp(model_info(model)->format, "iotrail") == 0;
}

static inline bool trace_is_complete(const struct model *model)
{
    return !model_audit(model)->losses.count && !trace_ends_abruptly(model);
}
