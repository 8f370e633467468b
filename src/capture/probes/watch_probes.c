#include "capture/probes/probe_table.h"

#define NO_LOCKS "waits for locks are mostly unknown, and have no holder"
#define NO_LOCKERS "a file lock that is never released has no holder"
#define NO_PAGE_WAITS "waits for others' writeback are explained less exactly"
#define NO_OWNERS "writeback is not charged to the processes that dirtied the data"
#define NO_JOURNAL_OWNERS "a journal commit is not charged to the processes that filled it"

/* Ends are attached before beginnings, so that nothing seems to hang for want of its end. */
const struct probe_spec watch_specs[] = {
    {"watch_complete", EVENT_FACT},
    {"watch_bio_complete", EVENT_FACT},
    {"watch_issue", EVENT_FACT},
    {"watch_split", EVENT_FACT, "the pieces of a split bio have no owner"},
    {"watch_request_remap", EVENT_FACT, "I/O is not followed through dm-multipath"},
    {"watch_queue", EVENT_FACT},

    {"name_symbol", EVENT_FACT, "kernel functions have no names, and most waits no cause",
     .on_demand = true},
    {"watch_wake", EVENT_FACT},
    {"watch_switch", EVENT_FACT},
    {"snapshot_sleepers", EVENT_FACT},
    {"watch_unlock", EVENT_FACT, NO_LOCKS},
    {"watch_lock", EVENT_FACT, NO_LOCKS, .needs = "watch_unlock"},
    {"watch_flock", EVENT_FACT, NO_LOCKERS},
    {"watch_posix_lock", EVENT_FACT, NO_LOCKERS},
    {"watch_lease", EVENT_FACT, NO_LOCKERS},
    {"watch_suspend", EVENT_FACT, "who suspended a dm device is missed now and then"},
    {"watch_freeze", EVENT_FACT, "who froze a filesystem is missed now and then"},
    {"watch_folio", EVENT_FACT, NO_PAGE_WAITS, NULL, "wait_on_page_writeback"},
    {"watch_page", EVENT_FACT, NO_PAGE_WAITS, NULL, "folio_wait_writeback"},

    {"watch_dirty_folio", EVENT_FACT, NO_OWNERS, NULL, "writeback_dirty_page"},
    {"watch_dirty_page", EVENT_FACT, NO_OWNERS, NULL, "writeback_dirty_folio"},
    {"jbd2_work", EVENT_FACT, NO_JOURNAL_OWNERS, "jbd2"},
    {"jbd2_commit", EVENT_FACT, "a journal's first commit is explained less", "jbd2"},
    {"xfs_last_work", EVENT_FACT, NO_JOURNAL_OWNERS, "xfs"},
    {"xfs_rolling_work", EVENT_FACT, NO_JOURNAL_OWNERS, "xfs"},
    {0},
};
