/* The terms of storage_syscalls.def. The header must compile for BPF too. */
#pragma once

/* How to read a system call's arguments. */
enum syscall_form {
    FORM_IGNORED,
    FORM_TRANSFER, /* a native read, write, pread or pwrite: FORM_FILE, with a shorter path */
    FORM_FILE,
    FORM_VECTOR, /* `bytes_arg` counts the iovecs in the argument before it */
    FORM_IOCTL,
    FORM_QUIET_FILE, /* these two are recorded only if they sleep or give storage work */
    FORM_QUIET_PATH,
    FORM_PATH, /* `fd_arg`, if any, is the directory */
    FORM_NO_FILE,
    FORM_AIO_SUBMIT,
    FORM_AIO_REAP,
};

enum {
    NO_ARG = 7,
    AT_FILE_POSITION = 6, /* as `offset_arg` */
};
