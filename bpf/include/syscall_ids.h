/* From this machine's numbers for system calls to the ones that traces store. */
#pragma once

#include "bpf/include/kernel.h"

/* Indexed by the number plus one: the calls that an architecture lacks all land on zero. */
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Winitializer-overrides"
static const uint16_t syscall_ids[2][MAX_SYSCALLS] = {
#if defined(__TARGET_ARCH_x86)
#define SYSCALL(name, x86_64, i386, generic) \
    [0][x86_64 + 1] = SYSCALL_##name, [1][i386 + 1] = SYSCALL_##name,
#else
#define SYSCALL(name, x86_64, i386, generic) [0][generic + 1] = SYSCALL_##name,
#endif
#include "event/syscalls.def"
};
#pragma clang diagnostic pop

static __always_inline u32 syscall_id_of(const struct task_struct *task, int number)
{
    u64 index = (u64)(u32)number + 1;

    asm volatile("" : "+r"(index)); /* the register that is checked must be the one that is used */
    return index < MAX_SYSCALLS ? syscall_ids[is_32_bit_call(task)][index] : SYSCALL_UNKNOWN;
}
