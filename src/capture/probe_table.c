#include "capture/probe_table.h"

#include "bpf/abi.h"
#include "bpf/storage.skel.h"
#include "bpf/system.skel.h"
#include "capture/system_probes.h"

#define NO_OWNERS "writeback is not charged to the processes that dirtied the data"
#define NO_PAGE_WAITS "waits for others' writeback are explained less exactly"
#define NO_LOCKS "waits for locks are mostly unknown, and have no holder"
#define NO_IO_URING "io_uring requests are not listed as calls"
#define NO_JOURNAL_OWNERS "a journal commit is not charged to the processes that filled it"
#define NO_SNAPSHOTS "calls that hang are listed without a cause"

/* Ends are attached before beginnings, so that nothing seems to hang for want of its end. */
static const struct probe_spec storage_specs[] = {
    {"block_complete", EVENT_BLOCK_COMPLETE},
    {"block_bio_complete", EVENT_BLOCK_BIO_COMPLETE},
    {"block_requeue", EVENT_BLOCK_REQUEUE, "requeues are not shown"},
    {"block_issue", EVENT_BLOCK_ISSUE},
    {"block_request_merge", EVENT_BLOCK_REQUEST_MERGE, "merges of requests are not counted"},
    {"block_insert", EVENT_BLOCK_INSERT, "inserts are not shown"},
    {"block_get_request", EVENT_BLOCK_GET_REQUEST, "throttling is not told from queueing"},
    {"block_back_merge", EVENT_BLOCK_BACK_MERGE, "back merges are not counted"},
    {"block_front_merge", EVENT_BLOCK_FRONT_MERGE, "front merges are not counted"},
    {"block_split", EVENT_BLOCK_SPLIT, "the pieces of a split bio have no owner"},
    {"block_remap", EVENT_BLOCK_REMAP, "remaps are not shown"},
    {"block_request_remap", EVENT_BLOCK_REQUEST_REMAP, "remaps of requests are not shown"},
    {"block_unplug", EVENT_BLOCK_UNPLUG, "unplugs are not shown"},
    {"block_plug", EVENT_BLOCK_PLUG, "plugs are not shown"},
    {"block_queue", EVENT_BLOCK_QUEUE},

    {"inherit_selection", EVENT_TASK, "children that outlive a selected parent are missed"},
    {"wait_switch", EVENT_WAIT},
    {"wait_wake", EVENT_WAIT},
    {"wait_unlock", EVENT_WAIT, NO_LOCKS},
    {"wait_lock", EVENT_WAIT, NO_LOCKS},
    {"await_folio", EVENT_WAIT, NO_PAGE_WAITS, NULL, "wait_on_page_writeback"},
    {"await_page", EVENT_WAIT, NO_PAGE_WAITS, NULL, "folio_wait_writeback"},
    {"call_exit", EVENT_CALL_EXIT},
    {"call_enter", EVENT_CALL_ENTER},
    {"uring_complete", EVENT_CALL_EXIT, NO_IO_URING},
    {"uring_submit", EVENT_CALL_ENTER, NO_IO_URING, NULL, "io_uring_submit_sqe"},
    {"uring_submit_sqe", EVENT_CALL_ENTER, NO_IO_URING, NULL, "io_uring_submit_req"},
    {"adopt_sleepers", EVENT_WAIT, "calls that hung before tracing began are not listed"},
    {"snapshot_sleepers", EVENT_WAIT, NO_SNAPSHOTS},

    {"dirty_folio", EVENT_DIRTY, NO_OWNERS, NULL, "writeback_dirty_page"},
    {"dirty_page", EVENT_DIRTY, NO_OWNERS, NULL, "writeback_dirty_folio"},
    {"jbd2_work", EVENT_JOURNAL_WORK, NO_JOURNAL_OWNERS, "jbd2"},
    {"jbd2_commit", EVENT_JOURNAL_COMMIT, "a journal's first commit is explained less", "jbd2"},
    {"xfs_last_work", EVENT_JOURNAL_WORK, NO_JOURNAL_OWNERS, "xfs"},
    {"xfs_rolling_work", EVENT_JOURNAL_WORK, NO_JOURNAL_OWNERS, "xfs"},
    {0},
};

const struct probe_object probe_objects[] = {
    {"storage", storage_bpf__elf_bytes, storage_specs},
    {"system", system_bpf__elf_bytes, system_specs},
    {0},
};
