/* Cache flushes on md, dm and disks: who asked, how long each member took, and who waited. */
#pragma once

#include "select/scope.h"

struct flush_member {
    const struct device *device;
    uint64_t total_ns; /* so far, if it is pending; or NO_TIME */
    bool is_pending;
};

/* A flush request on a disk, or a bio that asks a stacked device for one. Times may be NO_TIME. */
struct flush {
    uint64_t id; /* its I/O's */
    const struct device *device;
    const struct thread *asker; /* at the top of the stack; or NULL */
    uint64_t start_ns;
    uint64_t entry_ns; /* when md took it up */
    uint64_t issue_ns; /* to the disk, or to the first member */
    uint64_t total_ns; /* without any data that the same bio carries */
    uint32_t served;   /* bios */
    int32_t error;
    uint8_t completion;
    bool inferred;
    VEC(struct flush_member) members;
    VEC(uint64_t) calls;
    VEC(uint64_t) parents;
};

typedef void flush_visitor(void *context, const struct flush *flush);

struct flushes;

/* Observes the model, and visits the selected ones in the order that they end.
 */
struct flushes *flushes_new(struct scope scope, flush_visitor *visit, void *context);
void flushes_free(struct flushes *flushes);

/*
 * A journal's flush is held back until the calls that may have waited for it have ended, or for
 * two seconds. Call this when time has passed, and with `all` after model_finish().
 */
void flushes_release(struct flushes *flushes, bool all);

/* NULL unless it has several. */
const struct flush_member *flush_slowest_member(const struct flush *flush);
