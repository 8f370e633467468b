/* What to try against the cause of a slow call. */
#pragma once

#include "explain/blame.h"

/* A wait for peers that `ends_in_storage` gets the advice for that end. NULL if there is none. */
const char *advice_for(const struct inquiry *inquiry, bool ends_in_storage);
