/* What the probes of user stacks put in their own ring buffer. It compiles for both sides. */
#pragma once

#include <stdint.h>

/* The start of the kernel's pt_regs is the layout that ptrace shows. */
#if defined(__TARGET_ARCH_x86) || defined(__x86_64__)
enum {
    USER_REGISTERS = 21,
    USER_PC = 16,
    USER_SP = 19,
};
#else
enum {
    USER_REGISTERS = 34,
    USER_SP = 31,
    USER_PC = 32,
};
#endif

enum {
    STACK_CHUNK_BYTES = 4096, /* a copy is of whole chunks, and none crosses a page */
    MAX_STACK_BYTES = 64 * 1024,
    SAMPLE_RING_BYTES = 16 * 1024 * 1024,
};

/* The first two tell one run of a program from another. The third changes with its libraries. */
struct code_layout {
    uint64_t code_start;
    uint64_t stack_top;
    uint64_t code_pages;
};

struct stack_sample {
    uint64_t id; /* as in its event; zero when it only announces the layout */
    struct code_layout layout;
    uint32_t pid; /* in the recorder's namespace */
    uint32_t tid;
    uint64_t registers[USER_REGISTERS];
    uint64_t address;  /* of the first byte of `stack` */
    uint32_t size;     /* of the stack that is worth reading */
    uint32_t uncopied; /* the thread sleeps, and its stack is to be read from outside */
    char stack[];
};
