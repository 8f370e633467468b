/* Reads blktrace's binary files, merged by time. */
#pragma once

#include "import/blktrace/cpu_files.h"
#include "import/join/window.h"

/* Takes the set's streams, each of which must be in time order. */
struct import_reader *blktrace_open(const struct cpu_set *set);
