/* Turns a stream with folded events into the plain one, with every step in its place in time. */
#pragma once

#include "event/source.h"

/* Takes `folded` over. Steps that are later than its last event are left out. */
struct source *unfolder_open(struct source *folded);
