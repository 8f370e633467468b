/* From where the time went to whose fault that was, following waits from thread to thread. */
#pragma once

#include "explain/explain.h"
#include "explain/rivals.h"

/* The largest stage of an account, and what is known of it. */
struct blame {
    const struct thread *thread; /* whose time it is */
    uint64_t total_ns;
    enum stage stage;
    uint64_t stage_ns;
    struct main_charge main;
    struct rivals rivals; /* on the device of the main charge, or for the dirty limit */

    /* Another process whose data or journal work it mostly waited for, if any */
    struct load carried;
    bool carried_is_journal;
    uint64_t io_ns; /* in all the stages of bios together */
};

struct inquiry {
    const struct call *call;
    struct blame blames[1 + MAX_CHAIN]; /* the call's own, then each link of the chain */
    size_t blame_count;
    struct culprit culprit;
    const struct thread *cycle; /* the earlier one that the last link waits for, or NULL */
};

/* The links from `first` on, as if that thread had been the one asked about. */
struct inquiry inquiry_from(const struct inquiry *inquiry, size_t first);

/* Also fills in the explanation's awaited bios, and may set `inferred`. False without memory. */
bool inquire(const struct account *account, const struct call *call, struct inquiry *inquiry,
             struct explanation *explanation);
