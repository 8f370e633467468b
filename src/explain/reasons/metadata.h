/* Work that a call does on the side. It waits for the usual things, so it has no reason of its own.
 */
#pragma once

#include "explain/cause.h"

/* Goes on from "It was", as the sleeper's stack shows; or NULL. */
const char *side_work_of(const struct cause *cause);
