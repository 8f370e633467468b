/* Reuses the memory of threads, processes and files that a long run no longer needs. */
#pragma once

#include "model/state.h"

void names_recycle(struct model *model, uint64_t before_ns, thread_test *is_gone);
