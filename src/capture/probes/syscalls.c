#include "capture/probes/syscalls.h"

#include <sys/syscall.h>

#include "base/macros.h"

struct numbered_spec {
    int number;
    struct syscall_spec spec;
};

// clang-format off
#define SPEC(form, call, fd, other_fd, offset, bytes, path, split) \
    {FORM_##form, CALL_##call, fd, other_fd, offset, bytes, {path}, split}
#define SPLIT(arg) (1 << (arg))

#define PLAIN(call)                        SPEC(FILE, call, 0, NO_ARG, NO_ARG, NO_ARG, NO_ARG, 0)
#define RANGE(call, offset, bytes, split)  SPEC(FILE, call, 0, NO_ARG, offset, bytes, NO_ARG, split)
#define VECTOR(call, offset, split)        SPEC(VECTOR, call, 0, NO_ARG, offset, 2, NO_ARG, split)
#define FLAGGED(call, split)               SPEC(VECTOR, call, 0, NO_ARG, 3, 2, 5, split)
#define TRANSFER(call, offset)             SPEC(TRANSFER, call, 0, NO_ARG, offset, 2, NO_ARG, 0)
#define COPY(call, out, in, bytes)         SPEC(FILE, call, out, in, NO_ARG, bytes, NO_ARG, 0)
#define PATH(call)                         SPEC(PATH, call, NO_ARG, NO_ARG, NO_ARG, NO_ARG, 0, 0)
#define PATH_AT(call)                      SPEC(PATH, call, 0, NO_ARG, NO_ARG, NO_ARG, 1, 0)
#define OTHER(form, call)                  SPEC(form, call, 0, NO_ARG, NO_ARG, NO_ARG, NO_ARG, 0)

static const struct numbered_spec native[] = {
    {SYS_read,            TRANSFER(READ, AT_FILE_POSITION)},
    {SYS_write,           TRANSFER(WRITE, AT_FILE_POSITION)},
    {SYS_pread64,         TRANSFER(PREAD, 3)},
    {SYS_pwrite64,        TRANSFER(PWRITE, 3)},
    {SYS_readv,           VECTOR(READV, AT_FILE_POSITION, 0)},
    {SYS_writev,          VECTOR(WRITEV, AT_FILE_POSITION, 0)},
    {SYS_preadv,          VECTOR(PREADV, 3, 0)},
    {SYS_pwritev,         VECTOR(PWRITEV, 3, 0)},
    {SYS_preadv2,         VECTOR(PREADV, 3, 0)},
    {SYS_pwritev2,        FLAGGED(PWRITEV, 0)},
    {SYS_fsync,           PLAIN(FSYNC)},
    {SYS_fdatasync,       PLAIN(FDATASYNC)},
    {SYS_sync_file_range, RANGE(SYNC_FILE_RANGE, 1, 2, 0)},
    {SYS_syncfs,          PLAIN(SYNCFS)},
    {SYS_sync,            OTHER(NO_FILE, SYNC)},
    {SYS_msync,           OTHER(NO_FILE, MSYNC)},
    {SYS_fallocate,       RANGE(FALLOCATE, 2, 3, 0)},
    {SYS_truncate,        PATH(TRUNCATE)},
    {SYS_ftruncate,       RANGE(FTRUNCATE, 1, NO_ARG, 0)},
    {SYS_openat,          PATH_AT(OPEN)},
    {SYS_openat2,         PATH_AT(OPEN)},
    {SYS_close,           PLAIN(CLOSE)},
    {SYS_renameat,        PATH_AT(RENAME)},
    {SYS_renameat2,       PATH_AT(RENAME)},
    {SYS_unlinkat,        PATH_AT(UNLINK)},
    {SYS_mkdirat,         PATH_AT(MKDIR)},
    {SYS_getdents64,      PLAIN(GETDENTS)},
    {SYS_sendfile,        COPY(SENDFILE, 0, 1, 3)},
    {SYS_splice,          COPY(SPLICE, 2, 0, 4)},
    {SYS_copy_file_range, COPY(COPY_FILE_RANGE, 2, 0, 4)},
    {SYS_ioctl,           OTHER(IOCTL, IOCTL)},
    {SYS_io_submit,       OTHER(AIO_SUBMIT, UNKNOWN)},
    {SYS_io_getevents,    OTHER(AIO_REAP, UNKNOWN)},
    {SYS_io_pgetevents,   OTHER(AIO_REAP, UNKNOWN)},
#ifdef SYS_open
    {SYS_open,            PATH(OPEN)},
    {SYS_creat,           PATH(OPEN)},
    {SYS_rename,          PATH(RENAME)},
    {SYS_unlink,          PATH(UNLINK)},
    {SYS_mkdir,           PATH(MKDIR)},
    {SYS_rmdir,           PATH(RMDIR)},
#endif
};

#ifdef __x86_64__
/* i386's numbers, which no header gives beside the native ones. */
static const struct numbered_spec narrow[] = {
    {3,   RANGE(READ, AT_FILE_POSITION, 2, 0)},
    {4,   RANGE(WRITE, AT_FILE_POSITION, 2, 0)},
    {180, RANGE(PREAD, 3, 2, SPLIT(3))},
    {181, RANGE(PWRITE, 3, 2, SPLIT(3))},
    {145, VECTOR(READV, AT_FILE_POSITION, 0)},
    {146, VECTOR(WRITEV, AT_FILE_POSITION, 0)},
    {333, VECTOR(PREADV, 3, SPLIT(3))},
    {334, VECTOR(PWRITEV, 3, SPLIT(3))},
    {378, VECTOR(PREADV, 3, SPLIT(3))},
    {379, FLAGGED(PWRITEV, SPLIT(3))},
    {118, PLAIN(FSYNC)},
    {148, PLAIN(FDATASYNC)},
    {314, RANGE(SYNC_FILE_RANGE, 1, 3, SPLIT(1) | SPLIT(3))},
    {344, PLAIN(SYNCFS)},
    {36,  OTHER(NO_FILE, SYNC)},
    {144, OTHER(NO_FILE, MSYNC)},
    {324, RANGE(FALLOCATE, 2, 4, SPLIT(2) | SPLIT(4))},
    {92,  PATH(TRUNCATE)},
    {193, PATH(TRUNCATE)},
    {93,  RANGE(FTRUNCATE, 1, NO_ARG, 0)},
    {194, RANGE(FTRUNCATE, 1, NO_ARG, SPLIT(1))},
    {5,   PATH(OPEN)},
    {8,   PATH(OPEN)},
    {295, PATH_AT(OPEN)},
    {437, PATH_AT(OPEN)},
    {6,   PLAIN(CLOSE)},
    {38,  PATH(RENAME)},
    {302, PATH_AT(RENAME)},
    {353, PATH_AT(RENAME)},
    {10,  PATH(UNLINK)},
    {301, PATH_AT(UNLINK)},
    {39,  PATH(MKDIR)},
    {296, PATH_AT(MKDIR)},
    {40,  PATH(RMDIR)},
    {220, PLAIN(GETDENTS)},
    {187, COPY(SENDFILE, 0, 1, 3)},
    {239, COPY(SENDFILE, 0, 1, 3)},
    {313, COPY(SPLICE, 2, 0, 4)},
    {377, COPY(COPY_FILE_RANGE, 2, 0, 4)},
    {54,  OTHER(IOCTL, IOCTL)},
    {248, OTHER(AIO_SUBMIT, UNKNOWN)},
    {247, OTHER(AIO_REAP, UNKNOWN)},
    {385, OTHER(AIO_REAP, UNKNOWN)},
    {416, OTHER(AIO_REAP, UNKNOWN)},
};
#endif
// clang-format on

void syscalls_describe(struct syscall_spec table[2][MAX_SYSCALLS])
{
    for (size_t i = 0; i < ARRAY_SIZE(native); i++)
        table[0][native[i].number] = native[i].spec;
#ifdef __x86_64__
    for (size_t i = 0; i < ARRAY_SIZE(narrow); i++)
        table[1][narrow[i].number] = narrow[i].spec;
#endif
}
