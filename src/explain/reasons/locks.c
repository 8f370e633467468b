/* The kernel's locks, and a frozen filesystem. */
#include "explain/reasons/families.h"

static bool is_held_by_another(const struct model *model UNUSED, const struct cause *cause)
{
    return cause->other;
}

/* Documentation/filesystems/locking.rst: i_rwsem belongs to one inode. */
static const struct advice file_advice[] = {
    {is_held_by_another, "The lock is this file's own, so calls on separate files do not meet."},
    {0},
};

static const struct reason lock_inode = {
    .id = "lock.inode",
    .stage = STAGE_LOCK,
    .text = "the file's lock",
    .sentence = "for the file's lock[, held by {culprit}]",
    .frames = "ext4_buffered_write_iter ext4_file_write_iter ext4_dio_write_iter "
              "ext4_dio_write_checks ext4_dio_read_iter ext4_file_read_iter ext4_fallocate "
              "xfs_ilock xfs_ilock_iocb xfs_ilock_iocb_for_write btrfs_inode_lock do_truncate "
              "generic_file_write_iter f2fs_file_write_iter",
    .match = MATCH_LOCK,
    .follow = FOLLOW_HOLDER,
    .advice = file_advice,
};

static const struct reason lock_directory = {
    .id = "lock.directory",
    .stage = STAGE_LOCK,
    .text = "a directory's lock",
    .sentence = "for a directory's lock[, held by {culprit}]",
    .frames =
        "open_last_lookups path_openat walk_component lookup_slow filename_create do_unlinkat "
        "filename_unlinkat do_rmdir filename_rmdir iterate_dir start_dirop __start_dirop "
        "lock_two_directories",
    .match = MATCH_LOCK,
    .follow = FOLLOW_HOLDER,
    .advice =
        (const struct advice[]){
            /* Documentation/filesystems/directory-locking.rst */
            {NULL, "Making, removing and renaming files locks their directory. Spread the files "
                   "over more directories."},
            {0},
        },
};

static const struct reason lock_position = {
    .id = "lock.file_position",
    .stage = STAGE_LOCK,
    .text = "the lock on a shared descriptor's position",
    .sentence = "for the lock on its descriptor's position[, held by {culprit}]",
    .frames = "__fdget_pos fdget_pos",
    .match = MATCH_LOCK,
    .follow = FOLLOW_HOLDER,
};

static const struct reason lock_direct_io = {
    .id = "lock.direct_io",
    .stage = STAGE_LOCK,
    .text = "others' direct I/O to the file",
    .sentence = "for direct I/O to the file to end[, by {culprit}]",
    .frames = "inode_dio_wait __inode_dio_wait",
    .match = MATCH_WAIT,
    .follow = FOLLOW_HOLDER,
    .advice = file_advice,
};

/* A freeze has no holder, but whoever ends it usually began it. */
static void blame_thawer(const struct model *model UNUSED, struct cause *cause)
{
    if (cause->other && !(cause->other->process->flags & TASK_KERNEL))
        cause->culprit.process = cause->other->process;
}

/* The functions that call sb_start_write(), sb_start_pagefault() or sb_start_intwrite() */
static const struct reason lock_frozen = {
    .id = "lock.frozen",
    .stage = STAGE_LOCK,
    .text = "a frozen filesystem",
    .sentence = "for a frozen filesystem[, until {culprit} thawed it]",
    .frames = "__sb_start_write sb_start_write vfs_write vfs_writev vfs_iter_write do_iter_write "
              "vfs_iocb_iter_write mnt_want_write mnt_want_write_file vfs_fallocate do_ftruncate "
              "do_sys_ftruncate aio_write io_write do_splice do_sendfile direct_splice_actor "
              "vfs_copy_file_range vfs_clone_file_range ext4_page_mkwrite __xfs_filemap_fault "
              "__xfs_write_fault xfs_write_fault btrfs_page_mkwrite filemap_page_mkwrite "
              "xfs_trans_alloc __xfs_trans_alloc ext4_evict_inode start_transaction",
    .match = MATCH_PERCPU_LOCK,
    .blame = blame_thawer,
    .advice =
        (const struct advice[]){
            {NULL, "Shorten the freeze. Snapshots, backups and fsfreeze make one."},
            {0},
        },
};

const struct reason lock_page = {
    .id = "lock.page",
    .stage = STAGE_LOCK,
    .text = "a locked page or buffer",
    .sentence = "for a page or buffer[ that {culprit} had locked]",
    .follow = FOLLOW_HOLDER,
};

const struct reason lock_kernel = {
    .id = "lock.kernel",
    .stage = STAGE_LOCK,
    .text = "another lock in the kernel",
    .sentence = "for a lock[ in {function}][, held by {culprit}]",
    .follow = FOLLOW_HOLDER,
};

const struct reason *const lock_reasons[] = {
    &lock_inode,  &lock_directory, &lock_position, &lock_direct_io,
    &lock_frozen, &lock_page,      &lock_kernel,   NULL,
};
