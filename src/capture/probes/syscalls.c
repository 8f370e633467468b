#include "capture/probes/syscalls.h"

#include "event/syscall_numbers.h"

#ifdef __x86_64__
#define IS_X86 1
#else
#define IS_X86 0
#endif

static const struct syscall_spec specs[SYSCALL_COUNT] = {
#define STORAGE_SYSCALL(name, likelihood, arguments) [SYSCALL_##name] = arguments,
#define ARGUMENTS(form, call, fd, other_fd, offset, bytes, path) \
    {                                                            \
        FORM_##form, CALL_##call, fd, other_fd, offset, bytes,   \
        {                                                        \
            path                                                 \
        }                                                        \
    }
#include "event/storage_syscalls.def"
};

/* A 32-bit task passes a 64-bit offset or length in two arguments. */
static struct syscall_spec for_32_bits(enum syscall_id id)
{
    struct syscall_spec spec = specs[id];

    if (spec.form == FORM_TRANSFER)
        spec.form = FORM_FILE;
    if (spec.offset_arg >= AT_FILE_POSITION || id == SYSCALL_ftruncate)
        return spec;
    spec.split_args = (uint8_t)(1 << spec.offset_arg);
    if (spec.bytes_arg == spec.offset_arg + 1)
        spec.split_args |= 1 << ++spec.bytes_arg;
    return spec;
}

void syscalls_describe(struct syscall_spec table[2][MAX_SYSCALLS])
{
    for (unsigned id = 0; id < SYSCALL_COUNT; id++) {
        const struct syscall_numbers *numbers = &syscall_numbers[id];
        int native = IS_X86 ? numbers->x86_64 : numbers->generic;

        if (specs[id].form != FORM_IGNORED && native != NO_NUMBER)
            table[0][native] = specs[id];
        if (specs[id].form != FORM_IGNORED && IS_X86 && numbers->x86_32 != NO_NUMBER)
            table[1][numbers->x86_32] = for_32_bits(id);
    }
}
