#include "event/syscall_numbers.h"

const struct syscall_numbers syscall_numbers[SYSCALL_COUNT] = {
    [SYSCALL_UNKNOWN] = {NO_NUMBER, NO_NUMBER, NO_NUMBER},
#define SYSCALL(name, ...) [SYSCALL_##name] = {__VA_ARGS__},
#include "event/syscalls.def"
};
