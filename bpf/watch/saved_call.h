/* The call that a thread is in, from its saved registers: `watch` has no probe on system calls. */
#pragma once

#include "bpf/include/storage_syscalls.h"

enum {
    REGISTER_WORDS = 16
};

/*
 * Differs between two calls of a thread unless they have the same registers, and no read, write or
 * fault came between. A fault within a system call is counted at once, so it cannot be used there.
 */
static __always_inline u32 call_fingerprint(struct task_struct *task)
{
    if (!is_user_thread(task))
        return 0;

    const struct pt_regs *regs = user_registers(task);
    u64 words[REGISTER_WORDS];
    u64 hash = syscall_number(regs) < 0 ? fault_count(task) : 0;

    if (bpf_core_field_exists(task->ioac.syscr))
        hash += task->ioac.syscr + task->ioac.syscw;
    bpf_probe_read_kernel(words, sizeof(words), regs);
#pragma unroll
    for (u32 i = 0; i < REGISTER_WORDS; i++)
        hash = hash * 0x9e3779b97f4a7c15ULL + words[i];
    return (u32)(hash ^ hash >> 32);
}

/* A path's text is in memory that cannot be read from here. A lookup knows how far it has come. */
__noinline u64 name_place_of_lookup(u64 task)
{
    const struct nameidata *lookup = PROBE((struct task_struct *)task, nameidata);
    struct dentry *dentry = PROBE(lookup, path.dentry);
    const struct inode *inode = READ(dentry, d_inode);
    struct file_identity identity;

    identify_file(inode, &identity);
    if (!lookup || !file_is_used(inode, &identity, USE_CALLS))
        return 0;
    send_file_name(address_of(inode), (u64)dentry, (u64)PROBE(lookup, path.mnt), 0);
    return identity.id;
}

static __always_inline const struct syscall_spec *saved_syscall(struct task_struct *task)
{
    if (!is_user_thread(task))
        return NULL;

    const struct syscall_spec *spec =
        syscall_spec_of(syscall_number(user_registers(task)), is_32_bit_call(task));

    return spec && spec->form != FORM_IGNORED && spec->form != FORM_AIO_REAP ? spec : NULL;
}

static __always_inline bool takes_descriptor(const struct syscall_spec *spec)
{
    return spec->form < FORM_PATH && spec->form != FORM_QUIET_PATH;
}

/* Leaves the file at zero unless it is on storage. False if it is known to be something else. */
static __always_inline bool describe_saved_call(struct task_struct *task, struct call_event *call)
{
    const struct syscall_spec *spec = saved_syscall(task);
    u64 args[ARG_SLOTS] = {[AT_FILE_POSITION] = ~0ULL};
    struct open_call open;

    if (!spec) {
        call->call = is_in_fault(task) ? CALL_FAULT : CALL_UNKNOWN;
        return false;
    }
    call->call = spec->call;
    if (!takes_descriptor(spec)) {
        call->file = name_place_of_lookup(address_of(task));
        return true;
    }
    syscall_arguments(user_registers(task), is_32_bit_call(task), args);

    u32 type = spec->form == FORM_IOCTL ? ioctl_call_type((u32)args[1]) : spec->call;

    if (type == CALL_UNKNOWN || !describe_file_call(task, spec, args, call, &open))
        return false;
    call->call = type;
    /* The vectors too are out of reach. */
    if (spec->form == FORM_VECTOR)
        call->bytes = 1;
    return true;
}
