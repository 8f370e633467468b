/* Which system call a tracepoint means, by its name or its number. */
#pragma once

#include "event/system.h"
#include "import/input/scan.h"

/* A trace does not name its architecture, so its numbers vote on one. A zeroed one is ready. */
struct syscall_numbering {
    int x86_votes; /* negative for the numbering of arm64 and RISC-V */
};

/* Both give SYSCALL_UNKNOWN when they cannot tell. */
enum syscall_id syscall_id_by_name(struct scan name);
enum syscall_id syscall_id_by_number(struct syscall_numbering *numbering, int64_t number);
