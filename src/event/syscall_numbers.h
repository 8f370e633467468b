/* Each system call's number on the architectures that are known, or NO_NUMBER. */
#pragma once

#include "event/system.h"

struct syscall_numbers {
    int16_t x86_64;
    int16_t x86_32;
    int16_t generic;
};

static const struct syscall_numbers syscall_numbers[SYSCALL_COUNT] = {
    [SYSCALL_UNKNOWN] = {NO_NUMBER, NO_NUMBER, NO_NUMBER},
#define SYSCALL(name, ...) [SYSCALL_##name] = {__VA_ARGS__},
#include "event/syscalls.def"
};
