/* Turns --from and --to into times within the trace. */
#pragma once

#include "cli/run/input.h"
#include "select/selection.h"

/* Sets the window of `options`. To find a mark, it reads the trace up to there beforehand. */
int window_resolve(const struct input *input, struct selection_options *options);
