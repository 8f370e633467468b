/* Which system calls are calls on storage, and where their arguments are. */
#pragma once

#include "bpf/include/abi.h"

void syscalls_describe(struct syscall_spec table[2][MAX_SYSCALLS]);
