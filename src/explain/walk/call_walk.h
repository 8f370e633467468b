/* A call as segments, with no culprits yet. */
#pragma once

#include "explain/breakdown.h"

/* Begins the breakdown anew. A call that is still open is walked up to the present. */
void walk_call(struct breakdown *breakdown, const struct call *call);
