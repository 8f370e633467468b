/* Each system call's number on the architectures that are known, or NO_NUMBER. */
#pragma once

#include "event/system.h"

struct syscall_numbers {
    int16_t x86_64;
    int16_t x86_32;
    int16_t generic;
};

extern const struct syscall_numbers syscall_numbers[SYSCALL_COUNT];
