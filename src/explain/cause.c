#include "explain/cause.h"

#include "base/memory.h"

const struct cause blank_cause;

const char *certainty_name(enum basis basis)
{
    if (basis == BASIS_IDENTITY)
        return "observed";
    return basis == BASIS_NONE ? "unknown" : "likely";
}

const struct cause *cause_chain_end(const struct cause *cause)
{
    while (cause->next)
        cause = cause->next;
    return cause;
}

const struct cause *cause_past_peers(const struct cause *cause)
{
    while (cause && cause->reason->stage == STAGE_PEER)
        cause = cause->next;
    return cause;
}

void cause_free_chain(struct cause *cause)
{
    for (struct cause *link = cause->next, *next; link; link = next) {
        next = link->next;
        free(link);
    }
    cause->next = NULL;
}

void cause_drop_vague_chain(struct cause *cause)
{
    const struct cause *next = cause->next;

    if (next && (next->reason->stage == STAGE_CPU || next->reason->stage == STAGE_UNKNOWN))
        cause_free_chain(cause);
}

static const char *choose_advice(const struct model *model, const struct cause *cause)
{
    for (const struct advice *advice = cause->reason->advice; advice && advice->text; advice++)
        if (!advice->applies || advice->applies(model, cause))
            return advice->text;
    return NULL;
}

static const struct user_stack *culprit_io_stack(const struct cause *cause)
{
    const struct process *culprit = cause->culprit.process;

    for (; culprit && cause; cause = cause->next)
        if (cause->culprit.process == culprit && cause->load_role >= LOAD_RIVAL &&
            cause->load_role <= LOAD_CACHED)
            return culprit->io_stack;
    return NULL;
}

void cause_copy(const struct model *model, struct cause *copy, const struct cause *cause)
{
    for (; cause; cause = cause->next, copy = copy->next) {
        *copy = *cause;
        copy->advice = choose_advice(model, cause);
        copy->culprit_io_stack = culprit_io_stack(cause);
        copy->next = cause->next ? xmalloc(sizeof(*copy)) : NULL;
        if (copy->bio)
            bio_hold(copy->bio);
    }
}

void cause_free_copy(struct cause *copy)
{
    for (const struct cause *link = copy; link; link = link->next)
        if (link->bio)
            bio_release(link->bio);
    cause_free_chain(copy);
}
