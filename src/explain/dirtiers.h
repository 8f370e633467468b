/* Who filled the page cache while a writer was throttled. */
#pragma once

#include "explain/rivals.h"

/*
 * The process with most pages that were dirty at some time in the span, which ends now. Its
 * `process` is NULL if most were dirtied by nobody known, as before tracing began.
 */
struct load heaviest_dirtier(const struct model *model, struct span span);
