/* The kernel's locks, and a frozen filesystem. */
#include "explain/reasons/families.h"
#include "model/evidence/evidence.h"
#include "model/evidence/holds.h"

static bool is_held_by_another(const struct model *model UNUSED, const struct cause *cause)
{
    return cause->other;
}

/* Of the ioctls that are recorded, only those that clone take a file's lock. */
static bool is_held_for_whole_file(const struct model *model UNUSED, const struct cause *cause)
{
    const struct cause *next = cause->next;
    enum call_type type = next && next->in_storage_call ? next->call_type : CALL_UNKNOWN;

    return cause->other && (type == CALL_IOCTL || type == CALL_COPY_FILE_RANGE ||
                            type == CALL_FALLOCATE || type == CALL_TRUNCATE);
}

/*
 * Documentation/filesystems/locking.rst: i_rwsem belongs to one inode. So does the count of direct
 * I/O, by "inode_dio_wait" in Documentation/filesystems/api-summary.rst.
 */
static const struct advice file_advice[] = {
    {is_held_for_whole_file,
     "A reflink (an ioctl), a truncate or an fallocate keeps others out of the whole "
     "file. Have {other} do it at a quiet time, or in smaller ranges."},
    {is_held_by_another,
     "Give them separate files, or have them take turns: each file has its own lock."},
    {0},
};

static const struct reason lock_inode = {
    .id = "lock.inode",
    .stage = STAGE_LOCK,
    .text = "the file's lock",
    .sentence = "for the file's lock[, held by {holder}]",
    .frames = "ext4_buffered_write_iter ext4_file_write_iter ext4_dio_write_iter "
              "ext4_dio_write_checks ext4_dio_read_iter ext4_file_read_iter ext4_fallocate "
              "xfs_ilock xfs_ilock_iocb xfs_ilock_iocb_for_write btrfs_inode_lock do_truncate "
              "generic_file_write_iter f2fs_file_write_iter ext4_map_blocks ext4_truncate "
              "ext4_setattr ext4_punch_hole chmod_common chown_common vfs_utimes vfs_setxattr "
              "vfs_removexattr vfs_unlink vfs_link page_cache_ra_unbounded page_cache_ra_order "
              "filemap_fault ovl_write_iter nfs_start_io_read nfs_start_io_write "
              "nfs_start_io_direct fuse_file_write_iter",
    .match = MATCH_LOCK,
    .follow = FOLLOW_HOLDER,
    .is_per_file = true,
    .advice = file_advice,
};

static const struct reason lock_directory = {
    .id = "lock.directory",
    .stage = STAGE_LOCK,
    .text = "a directory's lock",
    .sentence = "for a directory's lock[, held by {holder}]",
    .frames =
        "open_last_lookups path_openat walk_component lookup_slow filename_create do_unlinkat "
        "filename_unlinkat do_rmdir filename_rmdir iterate_dir start_dirop __start_dirop "
        "lock_two_directories lock_rename do_renameat2 filename_renameat2 __start_renaming "
        "lookup_open vfs_rmdir",
    .match = MATCH_LOCK,
    .follow = FOLLOW_HOLDER,
    .advice =
        (const struct advice[]){
            /* Documentation/filesystems/directory-locking.rst, "Primitives" */
            {NULL, "Making or removing a file locks its directory. Spread the files over more "
                   "directories, but keep each rename within one."},
            {0},
        },
};

static const struct reason lock_lookup = {
    .id = "lock.lookup",
    .stage = STAGE_LOCK,
    .text = "another's lookup of the same name, or its loading or freeing of the inode",
    .sentence = "for the same name or inode to be looked up or freed[ by {holder}]",
    .frames = "d_alloc_parallel __wait_on_freeing_inode wait_on_new_inode",
    .match = MATCH_WAIT,
    .follow = FOLLOW_HOLDER,
};

static const struct reason lock_metadata = {
    .id = "lock.metadata",
    .stage = STAGE_LOCK,
    .text = "a lock on metadata that a filesystem's files share",
    .sentence = "for a lock on the filesystem's metadata[, in {function}][, held by {holder}]",
    .frames = "xfs_buf_lock btrfs_lock_root_node btrfs_read_lock_root_node btrfs_search_slot "
              "btrfs_tree_lock_nested btrfs_tree_read_lock_nested __btrfs_tree_lock "
              "__btrfs_tree_read_lock btrfs_tree_lock btrfs_tree_read_lock btrfs_sync_log "
              "ext4_mb_initialize_context ext4_orphan_add ext4_orphan_del",
    .match = MATCH_LOCK,
    .follow = FOLLOW_HOLDER,
};

static const struct reason lock_position = {
    .id = "lock.file_position",
    .stage = STAGE_LOCK,
    .text = "the lock on a shared descriptor's position",
    .sentence = "for the lock on its descriptor's position[, held by {holder}]",
    .frames = "__fdget_pos fdget_pos",
    .match = MATCH_LOCK,
    .follow = FOLLOW_HOLDER,
    .is_per_file = true,
};

const struct reason lock_direct_io = {
    .id = "lock.direct_io",
    .stage = STAGE_LOCK,
    .text = "others' direct I/O to the file",
    .sentence = "for direct I/O to the file to end[, by {culprit}]",
    .frames = "inode_dio_wait __inode_dio_wait",
    .match = MATCH_WAIT,
    .follow = FOLLOW_HOLDER,
    .is_per_file = true,
    .advice = file_advice,
};

static bool is_direct_io_to(const struct bio *bio, const void *file)
{
    return !bio->parent && (bio->flags & BLOCK_DIRECT) && bio_carries(bio, file, 0, INT64_MAX);
}

struct bio *awaited_direct_io(const struct model *model, const struct wait *wait)
{
    return wait->call_file ? bio_during_sleep(model, wait, is_direct_io_to, wait->call_file) : NULL;
}

/* Documentation/filesystems/directory-locking.rst, "Primitives" */
static const struct reason lock_rename = {
    .id = "lock.rename",
    .stage = STAGE_LOCK,
    .text = "the filesystem's lock for renames between directories",
    .sentence = "for the filesystem's rename lock[, held by {holder}]",
    .follow = FOLLOW_HOLDER,
    .advice =
        (const struct advice[]){
            {NULL, "A filesystem makes one rename between directories at a time. One within a "
                   "directory does not take this lock."},
            {0},
        },
};

static const struct reason lock_mmap = {
    .id = "lock.mmap",
    .stage = STAGE_LOCK,
    .text = "the process's mmap_lock",
    .sentence = "for its process's mmap_lock[, held by {other}]",
    .frames = "mmap_read_lock mmap_read_lock_killable mmap_write_lock mmap_write_lock_killable "
              "lock_mm_and_find_vma get_mmap_lock_carefully do_user_addr_fault do_page_fault "
              "gup_fast_fallback internal_get_user_pages_fast __gup_longterm_locked "
              "get_user_pages_unlocked __do_sys_msync __x64_sys_msync",
    .match = MATCH_LOCK,
    .follow = FOLLOW_HOLDER,
};

/* These are held between calls, where a sleep leaves no event and would pass for running. */
static void blame_locker(const struct model *model UNUSED, struct cause *cause)
{
    const struct cause *next = cause->next;

    if (next && (next->basis == BASIS_ABSENCE || next->reason == &unknown_not_recorded))
        cause_free_chain(cause);
    if (cause->other && !cause->other->named)
        cause->culprit.process = NULL;
}

static const struct reason lock_flock = {
    .id = "lock.flock",
    .stage = STAGE_LOCK,
    .text = "a lock taken with flock",
    .sentence = "for an flock on the file[, held by {holder}]",
    .follow = FOLLOW_HOLDER,
    .is_per_file = true,
    .blame = blame_locker,
};

static const struct reason lock_fcntl = {
    .id = "lock.fcntl",
    .stage = STAGE_LOCK,
    .text = "a record lock taken with fcntl",
    .sentence = "for a record lock on the file[, held by {holder}]",
    .follow = FOLLOW_HOLDER,
    .is_per_file = true,
    .blame = blame_locker,
};

static const struct reason lock_lease = {
    .id = "lock.lease",
    .stage = STAGE_LOCK,
    .text = "a lease or delegation to be given up",
    .sentence = "for a lease on the file to be given up[ by {culprit}]",
    .frames = "__break_lease",
    .match = MATCH_WAIT,
    .follow = FOLLOW_HOLDER,
    .is_per_file = true,
    .blame = blame_locker,
};

const struct reason *reason_of_known_lock(const struct wait *wait)
{
    if (wait->hint == WAIT_HINT_RENAME)
        return &lock_rename;
    if (wait->hint != WAIT_HINT_FILE_LOCK)
        return NULL;
    if (wait->call_type == CALL_FLOCK)
        return &lock_flock;
    return wait->call_type == CALL_FCNTL ? &lock_fcntl : &lock_lease;
}

/* dm freezes the filesystem of a device that it suspends. */
static const struct process *freezer_of(const struct filesystem *filesystem,
                                        const struct cause *cause)
{
    if (hold_explains(&filesystem->freeze, cause->hull, cause->unfinished))
        return filesystem->freeze.holder;
    vec_for_each (device, &filesystem->devices)
        if (suspender_of(*device, cause->hull, cause->unfinished))
            return (*device)->suspension.holder;
    return NULL;
}

/* Where the trace lacks its beginning, whoever ends a freeze usually began it. */
static void blame_freezer(const struct model *model, struct cause *cause)
{
    const struct filesystem *own = cause->call_file ? cause->call_file->filesystem : NULL;
    unsigned candidates = 0;

    vec_for_each (filesystem, &model_catalog(model)->filesystems) {
        const struct process *freezer = freezer_of(*filesystem, cause);

        /* A call by path has no file, and so could be on any. */
        if ((!own || own == *filesystem) && freezer)
            cause->culprit.process = candidates++ ? NULL : freezer;
    }
    if (!cause->culprit.process && cause->other && !(cause->other->process->flags & TASK_KERNEL))
        cause->culprit.process = cause->other->process;
}

/* The functions that call sb_start_write(), sb_start_pagefault() or sb_start_intwrite() */
static const struct reason lock_frozen = {
    .id = "lock.frozen",
    .stage = STAGE_LOCK,
    .text = "a frozen filesystem",
    .sentence = "for a frozen filesystem[, kept so by {culprit}]",
    .frames = "__sb_start_write sb_start_write vfs_write vfs_writev vfs_iter_write do_iter_write "
              "vfs_iocb_iter_write mnt_want_write mnt_want_write_file vfs_fallocate do_ftruncate "
              "do_sys_ftruncate aio_write io_write do_splice do_sendfile direct_splice_actor "
              "vfs_copy_file_range vfs_clone_file_range ext4_page_mkwrite __xfs_filemap_fault "
              "__xfs_write_fault xfs_write_fault btrfs_page_mkwrite filemap_page_mkwrite "
              "xfs_trans_alloc __xfs_trans_alloc ext4_evict_inode start_transaction",
    .match = MATCH_PERCPU_LOCK,
    .blame = blame_freezer,
    .advice =
        (const struct advice[]){
            /* Documentation/filesystems/vfs.rst, "freeze_fs" */
            {NULL, "Shorten the freeze. LVM makes one for a snapshot, and so does FIFREEZE, which "
                   "fsfreeze calls."},
            {0},
        },
};

const struct reason lock_page = {
    .id = "lock.page",
    .stage = STAGE_LOCK,
    .text = "a locked page or buffer",
    .sentence = "for a page or buffer[ held by {holder}]",
    .follow = FOLLOW_HOLDER,
};

const struct reason lock_kernel = {
    .id = "lock.kernel",
    .stage = STAGE_LOCK,
    .text = "another lock in the kernel",
    .sentence = "for a lock[ in {function}][, held by {holder}]",
    .follow = FOLLOW_HOLDER,
};

const struct reason *const lock_reasons[] = {
    &lock_inode,  &lock_directory, &lock_position, &lock_direct_io, &lock_rename,
    &lock_mmap,   &lock_flock,     &lock_fcntl,    &lock_lease,     &lock_frozen,
    &lock_lookup, &lock_metadata,  &lock_page,     &lock_kernel,    NULL,
};
