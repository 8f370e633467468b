#include "capture/probes/probe_table.h"

#include "bpf/include/abi.h"
#include "bpf/md.packed.h"
#include "bpf/nvme.packed.h"
#include "bpf/rpc.packed.h"
#include "bpf/scsi.packed.h"
#include "bpf/stacks.packed.h"
#include "bpf/storage.packed.h"
#include "bpf/storage_direct.packed.h"
#include "bpf/system.packed.h"
#include "bpf/system_direct.packed.h"
#include "bpf/watch.packed.h"
#include "bpf/watch_direct.packed.h"
#include "capture/probes/system_probes.h"

#define NO_CALLS "calls are not listed or explained"
#define NO_OWNERS "writeback is not charged to the processes that dirtied the data"
#define NO_PAGE_WAITS "waits for others' writeback are explained less exactly"
#define NO_LOCKS "waits for locks are mostly unknown, and have no holder"
#define NO_LOCKERS "a file lock that is never released has no holder"
#define NO_IO_URING "io_uring requests are not listed as calls"
#define NO_JOURNAL_OWNERS "a journal commit is not charged to the processes that filled it"
#define NO_SNAPSHOTS "calls that hang are listed without a cause"
#define NO_MEMORY_WORK "reclaim or compaction that does not sleep counts as running in the kernel"
#define NO_STACKS "slow calls lack their user stack"
#define NO_CULPRIT_STACKS "culprits may lack their user stack"
#define NO_SCSI "SCSI commands are not shown"
#define NO_SCSI_TROUBLE "timeouts, refusals and recoveries of SCSI commands may be missing"
#define NO_SCSI_ENDS "SCSI commands lack their entry and good bytes, and may lack their sender"
#define NO_NVME "NVMe commands are not shown"

/* Ends are attached before beginnings, so that nothing seems to hang for want of its end. */
static const struct probe_spec storage_specs[] = {
    {"block_complete", EVENT_BLOCK_COMPLETE},
    {"block_bio_complete", EVENT_BLOCK_BIO_COMPLETE,
     "I/O on md, dm and other devices without requests seems never to end"},
    {"block_requeue", EVENT_BLOCK_REQUEUE, "requeues are not shown"},
    {"block_issue", EVENT_BLOCK_ISSUE, "merged bios and flushes may lack their requests",
     .plainer = "block_issue_bare"},
    {"block_issue_bare", EVENT_BLOCK_ISSUE, .is_stand_in = true},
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
    {"block_queue", EVENT_BLOCK_QUEUE, "I/O lacks its file, its cgroup and the I/O above it",
     .plainer = "block_queue_bare"},
    {"block_queue_bare", EVENT_BLOCK_QUEUE, .is_stand_in = true},

    {"name_symbol", EVENT_TASK, "kernel functions have no names, and most waits no cause",
     .on_demand = true},
    {"inherit_selection", EVENT_TASK, "children that outlive a selected parent are missed"},
    {"wait_switch", EVENT_WAIT, NO_CALLS},
    {"wait_wake", EVENT_WAIT, "waits lack their stack, their waker and their time on a run queue"},
    {"wait_unlock", EVENT_WAIT, NO_LOCKS},
    {"wait_lock", EVENT_WAIT, NO_LOCKS, .needs = "wait_unlock"},
    {"wait_flock", EVENT_WAIT, NO_LOCKERS},
    {"wait_posix_lock", EVENT_WAIT, NO_LOCKERS},
    {"wait_lease", EVENT_WAIT, NO_LOCKERS},
    {"await_folio", EVENT_WAIT, NO_PAGE_WAITS, NULL, "wait_on_page_writeback"},
    {"await_page", EVENT_WAIT, NO_PAGE_WAITS, NULL, "folio_wait_writeback"},
    {"call_exit", EVENT_CALL_EXIT, NO_CALLS, .needs = "wait_switch",
     .unless_layers = LAYER_BIT(LAYER_SYSCALLS)},
    {"call_enter", EVENT_CALL_ENTER, NO_CALLS, .needs = "call_exit",
     .unless_layers = LAYER_BIT(LAYER_SYSCALLS)},
    {"uring_complete", EVENT_CALL_EXIT, NO_IO_URING},
    {"uring_submit", EVENT_CALL_ENTER, NO_IO_URING, NULL, "io_uring_submit_sqe",
     .needs = "uring_complete"},
    {"uring_submit_sqe", EVENT_CALL_ENTER, NO_IO_URING, NULL, "io_uring_submit_req",
     .needs = "uring_complete"},
    {"adopt_sleepers", EVENT_WAIT, "calls that hung before tracing began are not listed",
     .needs = "call_exit"},
    {"snapshot_sleepers", EVENT_WAIT, NO_SNAPSHOTS},
    {"snapshot_memory", EVENT_MEMORY_HELD, "waits for memory do not name who holds it"},
    {"reclaim_ends", EVENT_MEMORY_WORK, NO_MEMORY_WORK},
    {"reclaim_begins", EVENT_MEMORY_WORK, NO_MEMORY_WORK, .needs = "reclaim_ends"},
    {"cgroup_reclaim_ends", EVENT_MEMORY_WORK, NO_MEMORY_WORK},
    {"cgroup_reclaim_begins", EVENT_MEMORY_WORK, NO_MEMORY_WORK, .needs = "cgroup_reclaim_ends"},
    {"compaction_ends", EVENT_MEMORY_WORK, NO_MEMORY_WORK},
    {"compaction_begins", EVENT_MEMORY_WORK, NO_MEMORY_WORK, .needs = "compaction_ends"},

    {"dirty_folio", EVENT_DIRTY, NO_OWNERS, NULL, "writeback_dirty_page"},
    {"dirty_page", EVENT_DIRTY, NO_OWNERS, NULL, "writeback_dirty_folio"},
    {"jbd2_work", EVENT_JOURNAL_WORK, NO_JOURNAL_OWNERS, "jbd2"},
    {"jbd2_commit", EVENT_JOURNAL_COMMIT, "a journal's first commit is explained less", "jbd2"},
    {"xfs_last_work", EVENT_JOURNAL_WORK, NO_JOURNAL_OWNERS, "xfs"},
    {"xfs_rolling_work", EVENT_JOURNAL_WORK, NO_JOURNAL_OWNERS, "xfs"},
    {0},
};

static const struct probe_spec scsi_specs[] = {
    {"scsi_done", EVENT_SCSI_DONE, NO_SCSI, "scsi_mod"},
    {"scsi_timeout", EVENT_SCSI_TIMEOUT, NO_SCSI_TROUBLE, "scsi_mod"},
    {"scsi_refused", EVENT_SCSI_REFUSED, NO_SCSI_TROUBLE, "scsi_mod"},
    {"scsi_recovery", EVENT_SCSI_RECOVERY, NO_SCSI_TROUBLE, "scsi_mod"},
    {"scsi_dispatch", EVENT_SCSI_DISPATCH, NO_SCSI, "scsi_mod", .needs = "scsi_done"},
    {"scsi_complete", EVENT_SCSI_COMPLETE, NO_SCSI_ENDS, "scsi_mod"},
    {"scsi_entry", EVENT_SCSI_ENTRY, NO_SCSI_ENDS, "scsi_mod", .needs = "scsi_complete"},
    {"scsi_sent", EVENT_SCSI_SENT, NO_SCSI_ENDS, "scsi_mod"},
    {0},
};

static const struct probe_spec nvme_specs[] = {
    {"nvme_complete", EVENT_NVME_COMPLETE, NO_NVME, "nvme_core"},
    {"nvme_setup", EVENT_NVME_SETUP, NO_NVME, "nvme_core", .needs = "nvme_complete"},
    {0},
};

static const struct probe_spec md_specs[] = {
    {"md_flush", EVENT_MD_FLUSH, "md's flushes lack the moment when it took them up", "md_mod"},
    {0},
};

static const struct probe_spec rpc_specs[] = {
    {"rpc_end", EVENT_RPC, "waits for NFS are not split into queueing, resending and the answer",
     "sunrpc"},
    {"rpc_receive", EVENT_RPC, "the time that an NFS answer takes to arrive counts as the server's",
     "sunrpc", .needs = "rpc_end"},
    {"rpc_retransmit", EVENT_RPC, "the time that lost packets cost NFS counts as the server's",
     .needs = "rpc_end"},
    {0},
};

static const struct probe_spec stack_specs[] = {
    {"stack_exit", EVENT_USER_STACK, NO_STACKS, .goes_first = true},
    {"stack_enter", EVENT_USER_STACK, "fast calls get a user stack too, which costs more"},
    {"stack_switch", EVENT_USER_STACK, "page faults and brief processes lack their user stack"},
    {"stack_sleepers", EVENT_USER_STACK, "calls that hang lack their user stack"},
    {"stack_unlock", EVENT_USER_STACK, NO_CULPRIT_STACKS},
    {"stack_queue", EVENT_USER_STACK, NO_CULPRIT_STACKS},
    {"stack_dirty_folio", EVENT_USER_STACK, NO_CULPRIT_STACKS, NULL, "writeback_dirty_page"},
    {"stack_dirty_page", EVENT_USER_STACK, NO_CULPRIT_STACKS, NULL, "writeback_dirty_folio"},
    {0},
};

const struct probe_object probe_objects[] = {
    {"storage", &storage_bpf, storage_specs, .direct_bytes = &storage_direct_bpf},
    {"scsi", &scsi_bpf, scsi_specs, "scsi_mod", "scsi_dispatch_cmd_start", DEVICE_SCSI},
    {"nvme", &nvme_bpf, nvme_specs, "nvme_core", "nvme_setup_cmd", DEVICE_NVME},
    {"md", &md_bpf, md_specs, "md_mod", "md_flush_request", DEVICE_MD},
    {"rpc", &rpc_bpf, rpc_specs, "sunrpc", "rpc_stats_latency"},
    {"system", &system_bpf, system_specs, .direct_bytes = &system_direct_bpf},
    {"stacks", &stacks_bpf, stack_specs}, /* last, as its programs build on the others' notes */
    {0},
};

const struct probe_object watch_objects[] = {
    {"watch", &watch_bpf, watch_specs, .direct_bytes = &watch_direct_bpf},
    {"rpc", &rpc_bpf, rpc_specs, "sunrpc", "rpc_stats_latency"},
    {0},
};
