#pragma once

#include <stddef.h>

/* Raises the limit on open files if `count` would not fit: a large machine has many per-CPU ones.
 */
void allow_open_files(size_t count);
