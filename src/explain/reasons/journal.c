/* Journals and logs: ext4's, XFS's, btrfs's and f2fs's. */
#include "model/evidence/journal.h"
#include "explain/reasons/conditions.h"
#include "explain/reasons/families.h"
#include "explain/reasons/kernel_jobs.h"

bool thread_commits(const struct thread *thread)
{
    return thread_is_jbd2(thread) || (thread && is_commit_thread(thread->process));
}

static enum load_role role_in_commit(const struct cause *cause)
{
    return cause->next ? cause->next->load_role : cause->load_role;
}

static bool carried_buffered_data(const struct model *model, const struct cause *cause)
{
    const struct cause *next = cause->next;

    return next && !journals_data(model, cause) &&
           (by_data_in_commit(model, next) ||
            (next->load_role == LOAD_CARRIED && next->load.buffered &&
             cause_relation(cause) != RELATION_KERNEL));
}

static bool filled_by_stranger(const struct model *model, const struct cause *cause)
{
    return by_stranger(model, cause) &&
           (role_in_commit(cause) == LOAD_JOURNAL || cause->load_role == LOAD_JOURNAL ||
            role_in_commit(cause) == LOAD_CARRIED ||
            (cause->next &&
             (cause->next->load.by_journal || cause->next->reason->follow == FOLLOW_HOLDER)));
}

/* Both are tried in tests/guest/test_advice.py */
static const struct advice commit_advice[] = {
    {carried_buffered_data, COMMIT_DATA_ADVICE},
    {filled_by_stranger, "All on a filesystem share its journal. Move {culprit} to another one."},
    {0},
};

const struct reason journal_ext4_commit = {
    .id = "journal.ext4_commit",
    .stage = STAGE_JOURNAL,
    .text = "an ext4 journal commit",
    .sentence = "for a journal commit{then}",
    .frames = "jbd2_log_wait_commit jbd2_complete_transaction jbd2_journal_force_commit "
              "__jbd2_journal_force_commit jbd2_journal_stop jbd2_fc_begin_commit "
              "jbd2_fc_wait_bufs ext4_fc_commit",
    .follow = FOLLOW_COMMIT,
    .advice = commit_advice,
};

static const struct reason journal_ext4_transaction = {
    .id = "journal.ext4_transaction",
    .stage = STAGE_JOURNAL,
    .text = "an ext4 transaction that is being committed",
    .sentence = "to change metadata that was held by a journal commit{then}",
    .frames = "wait_transaction_locked wait_transaction_switching add_transaction_credits "
              "start_this_handle do_get_write_access",
    .follow = FOLLOW_COMMIT,
    .advice = commit_advice,
};

static bool is_woken_by_user(const struct wait *wait)
{
    return !(wait->flags & WAIT_IO) && thread_is_user(wait->waker);
}

static const struct reason journal_ext4_handles = {
    .id = "journal.ext4_handles",
    .stage = STAGE_JOURNAL,
    .text = "open journal handles",
    .sentence = "for open journal handles[, held by {holder}]",
    .frames = "jbd2_journal_wait_updates jbd2_journal_commit_transaction",
    .match = MATCH_WAIT,
    .when = is_woken_by_user,
    .follow = FOLLOW_HOLDER,
};

/* A log is full of whoever has been changing the most, whichever disk it then waits for. */
static void blame_log_filler(const struct model *model UNUSED, struct cause *cause)
{
    const struct file *file = cause->call_file;
    const struct process *filler = file ? journal_main_user(file->filesystem) : NULL;

    if (filler && filler != cause->victim) {
        cause->culprit = (struct culprit){.process = filler};
        cause->load_role = LOAD_JOURNAL;
    }
}

#define LARGER_JOURNAL_ADVICE                                                                     \
    "Give the filesystem a larger journal: unmount it, and run tune2fs with -O ^has_journal and " \
    "then with -J size=N."

/* Those commands would put the journal back on the filesystem's own device. */
static bool has_journal_device(const struct model *model UNUSED, const struct cause *cause)
{
    const struct filesystem *filesystem = cause->call_file ? cause->call_file->filesystem : NULL;

    return filesystem && filesystem->devices.count > 1;
}

static const struct reason journal_ext4_space = {
    .id = "journal.ext4_space",
    .stage = STAGE_JOURNAL,
    .text = "room in ext4's journal",
    .sentence = "for a checkpoint to make room in the journal{then}",
    .frames = "__jbd2_log_wait_for_space jbd2_log_do_checkpoint",
    .follow = FOLLOW_COMMIT,
    .blame = blame_log_filler,
    .advice =
        (const struct advice[]){
            {has_journal_device, "Give the filesystem a larger device for its journal."},
            /* Tried in tests/guest/test_rarer_advice.py */
            {by_stranger, LARGER_JOURNAL_ADVICE " Or move {culprit} to another filesystem."},
            {NULL, LARGER_JOURNAL_ADVICE},
            {0},
        },
};

static const struct reason journal_xfs_log = {
    .id = "journal.xfs_log",
    .stage = STAGE_JOURNAL,
    .text = "an XFS log write",
    .sentence = "for an XFS log write{then}",
    .frames = "xlog_wait_on_iclog xlog_cil_force_seq xlog_cil_force_lsn xlog_cil_push_now "
              "xlog_cil_push_background xlog_cil_push_work xlog_cil_commit xlog_force_lsn "
              "xlog_state_get_iclog_space xfs_log_force xfs_log_force_seq xfs_log_force_inode "
              "xfs_iunpin_wait xfs_buf_wait_unpin",
    .follow = FOLLOW_LOG,
    .advice = commit_advice,
};

/* An XFS log cannot be grown. */
static const struct reason journal_xfs_log_space = {
    .id = "journal.xfs_log_space",
    .stage = STAGE_JOURNAL,
    .text = "room in XFS's log",
    .sentence = "for room in the XFS log{then}",
    .frames = "xlog_grant_head_wait xlog_grant_head_check",
    .follow = FOLLOW_LOG,
    .blame = blame_log_filler,
    .advice = commit_advice,
};

static const struct reason journal_btrfs_commit = {
    .id = "journal.btrfs_commit",
    .stage = STAGE_JOURNAL,
    .text = "a btrfs commit",
    .sentence = "for a btrfs commit{then}",
    .frames = "wait_log_commit wait_for_writer wait_for_commit wait_current_trans "
              "btrfs_commit_transaction",
    .follow = FOLLOW_COMMIT,
    .advice = commit_advice,
};

static const struct reason journal_btrfs_space = {
    .id = "journal.btrfs_space",
    .stage = STAGE_JOURNAL,
    .text = "btrfs to free reserved space, by flushing or committing",
    .frames = "reserve_bytes __reserve_bytes handle_reserve_ticket wait_reserve_ticket",
    .match = MATCH_CONTEXT,
};

static const struct reason journal_f2fs_checkpoint = {
    .id = "journal.f2fs_checkpoint",
    .stage = STAGE_JOURNAL,
    .text = "an f2fs checkpoint",
    .sentence = "for an f2fs checkpoint{then}",
    .frames = "f2fs_issue_checkpoint",
    .follow = FOLLOW_COMMIT,
    .advice = commit_advice,
};

static const struct reason journal_f2fs_gc = {
    .id = "journal.f2fs_gc",
    .stage = STAGE_JOURNAL,
    .text = "f2fs to free segments by moving their data",
    .sentence = "for f2fs to collect garbage{then}",
    .frames = "f2fs_gc f2fs_balance_fs",
    .follow = FOLLOW_COMMIT,
    .advice =
        (const struct advice[]){
            /* Documentation/filesystems/f2fs.rst, "Cleaning process" */
            {NULL, "f2fs cleans within a call when it has too few free segments. Keep more of it "
                   "free."},
            {0},
        },
};

/* For a sleep that was too short to earn a stack, and for a sync that a kernel worker does. */
const struct reason journal_write = {
    .id = "journal.write",
    .stage = STAGE_JOURNAL,
    .text = "a journal write that ended meanwhile",
    .sentence = "for a journal write{then}",
    .follow = FOLLOW_LOG,
    .advice = commit_advice,
};

const struct reason *const journal_reasons[] = {
    &journal_ext4_commit,     &journal_ext4_transaction,
    &journal_ext4_handles,    &journal_ext4_space,
    &journal_xfs_log,         &journal_xfs_log_space,
    &journal_btrfs_commit,    &journal_btrfs_space,
    &journal_f2fs_checkpoint, &journal_f2fs_gc,
    &journal_write,           NULL,
};
