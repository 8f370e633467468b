/*
 * Most calls run, wait once for one request of their own on a plain disk, and run again. Walking
 * that with no searches halves the cost of explaining it. The unit tests hold it to walk_call().
 */
#pragma once

#include "explain/breakdown.h"

/* Begins the breakdown anew. False for any other call. None of its causes has anything to follow.
 */
bool walk_plain_call(struct breakdown *breakdown, const struct call *call);
