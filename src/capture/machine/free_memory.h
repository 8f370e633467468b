/* Whether the machine is running out of memory. */
#pragma once

#include <stdint.h>

/* All of its memory in bytes if less than an eighth is available, and otherwise zero. */
uint64_t memory_if_short(void);
