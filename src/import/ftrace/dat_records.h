/* The records of all the CPUs and instances of a trace.dat, in time order. */
#pragma once

#include "import/ftrace/dat_file.h"

/* Stops when `visit` returns false. Returns whether all was there and was visited. */
bool dat_records_visit(struct dat_file *file,
                       bool (*visit)(void *context, struct tep_record *record), void *context);
