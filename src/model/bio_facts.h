/* Questions about a bio that several joins ask. */
#pragma once

#include "base/units.h"
#include "model/activity.h"

/* From a completion to the wake-up that it causes. Longer than this, someone else took part. */
#define COMPLETION_NS (100 * NS_PER_US)

/* How long after a completion on its CPU a wake-up is still taken to be caused by it. */
#define WAKE_UP_NS (2 * NS_PER_MS)

/* A shorter wait for a CPU by the thread that ends an I/O is left with the device. */
#define STARVED_NS (2 * NS_PER_MS)

static inline bool bio_wants_flush(const struct bio *bio)
{
    return bio->op == OP_FLUSH || (bio->flags & BLOCK_PREFLUSH);
}

/* When the bio got its request or joined one: before that it waited for a tag or a throttle. */
static inline uint64_t bio_admitted_ns(const struct bio *bio)
{
    uint64_t admitted_ns = MIN(bio->get_request_ns, bio->merge_ns);

    /* Without those events, nothing tells this wait from the one in the queue. */
    if (admitted_ns == NO_TIME &&
        (bio->insert_ns != NO_TIME || bio->issue_ns != NO_TIME || bio->complete_ns != NO_TIME))
        return bio->queue_ns;
    return admitted_ns;
}

/* A flush, a journal write, or what a kernel thread does with no file and no bio above it. */
static inline bool bio_is_housekeeping(const struct bio *bio)
{
    if (bio->op == OP_FLUSH || bio->parent)
        return bio->op == OP_FLUSH;
    return bio->content == CONTENT_JOURNAL ||
           (!bio->call_id && !(bio->owner_count && bio->owners->file) &&
            (!bio->submitter || (bio->submitter->process->flags & TASK_KERNEL)));
}

/* Whether the bio is on a device of the file's filesystem. True if that is not known. */
bool bio_is_under_file(const struct bio *bio, const struct file *file);

bool bio_writes_journal_of(const struct bio *bio, const struct file *file);

/* Whether it carries any of the file's bytes from `offset` on for `bytes`. */
bool bio_carries(const struct bio *bio, const struct file *file, uint64_t offset, uint64_t bytes);

/* Whether it reads, for anyone, what the call wants to read. */
bool bio_reads_for(const struct bio *bio, const struct call *call);
