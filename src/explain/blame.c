#include "explain/blame.h"

#include <stdio.h>

#include "base/memory.h"
#include "explain/reasons/families.h"
#include "explain/walk/bio_walk.h"
#include "explain/walk/thread_walk.h"

enum {
    SIZEABLE_PERCENT = 2, /* of the call: smaller causes are not followed */
    RIVAL_PERCENT = 30,   /* with this much of the time, a process outranks a device */
    MAX_CANDIDATES = 16,
};

/* A link of the chain that is being followed. */
struct inquiry {
    const struct blame_options *options;
    const struct inquiry *asker; /* the link before, or NULL */
    struct breakdown *breakdown;
    const struct file *file;
    size_t depth;
    uint64_t call_ns;
    bool is_peer; /* the asker waits for it as for a peer */
};

static void blame_causes(const struct inquiry *inquiry);

static bool is_user(const struct thread *thread)
{
    return thread && !(thread->process->flags & TASK_KERNEL);
}

/* Choosing among causes */

struct candidate {
    struct cause *largest;
    uint64_t total_ns;
};

/* Of the causes in the stage, those with the culprit that has the most time. */
static struct candidate heaviest_culprit(const struct breakdown *breakdown, enum stage stage,
                                         bool rivals_only)
{
    struct candidate candidates[MAX_CANDIDATES];
    struct candidate heaviest = {0};
    size_t count = 0;

    vec_for_each (cause, &breakdown->causes) {
        struct candidate single = {cause};
        struct candidate *same = candidates;

        if ((stage != STAGE_COUNT && cause->reason->stage != stage) ||
            (rivals_only && !cause_has_rival(cause)))
            continue;
        while (same < candidates + count &&
               !(culprits_equal(&same->largest->culprit, &cause->culprit) &&
                 (rivals_only || same->largest->reason == cause->reason)))
            same++;
        if (same == candidates + MAX_CANDIDATES)
            same = &single;
        else if (same == candidates + count)
            candidates[count++] = single;
        same->total_ns += cause->total_ns;
        if (cause->total_ns > same->largest->total_ns)
            same->largest = cause;
        if (same->total_ns > heaviest.total_ns)
            heaviest = *same;
    }
    return heaviest;
}

struct cause *main_cause(const struct breakdown *breakdown, enum stage stage)
{
    struct cause *last = NULL;
    uint64_t total_ns = 0;
    bool has_rival = false;

    vec_for_each (cause, &breakdown->causes) {
        if (stage != STAGE_COUNT && cause->reason->stage != stage)
            continue;
        total_ns += cause->total_ns;
        has_rival |= cause_has_rival(cause);
        last = cause;
    }
    if (!last || last->total_ns == total_ns)
        return last;
    if (has_rival) {
        struct candidate rival = heaviest_culprit(breakdown, stage, true);

        if (rival.total_ns * 100 >= total_ns * RIVAL_PERCENT)
            return rival.largest;
    }
    return heaviest_culprit(breakdown, stage, false).largest;
}

/* Following */

/* A commit that is still awaited has woken nobody yet, but its thread bears the device's name. */
static const struct thread *jbd2_thread_of(const struct model *model, const struct file *file)
{
    char prefix[COMM_SIZE];

    if (!file || !file->filesystem)
        return NULL;
    vec_for_each (device, &file->filesystem->devices) {
        snprintf(prefix, sizeof(prefix), "jbd2/%s-", (*device)->name);
        for (size_t i = model_catalog(model)->threads.count; i-- > 0;) {
            const struct thread *thread = model_catalog(model)->threads.items[i];

            if (strncmp(thread->comm, prefix, strlen(prefix)) == 0)
                return thread;
        }
    }
    return NULL;
}

/* The thread whose time explains the cause, or NULL if I/O does. */
static const struct thread *thread_behind(const struct inquiry *inquiry, const struct cause *cause)
{
    if (cause->reason->follow == FOLLOW_LOG || cause->bio)
        return NULL;
    if (cause->reason->follow == FOLLOW_SERVER)
        return serving_thread(inquiry->breakdown->model, cause);
    if (cause->reason->follow != FOLLOW_COMMIT || thread_commits(cause->other) ||
        is_user(cause->other))
        return cause->other;
    return cause->unfinished ? jbd2_thread_of(inquiry->breakdown->model, inquiry->file) : NULL;
}

static bool is_in_chain(const struct inquiry *inquiry, struct cause *cause,
                        const struct thread *thread)
{
    bool all_peers = cause->reason->follow == FOLLOW_PEER;

    for (; inquiry; inquiry = inquiry->asker) {
        if (inquiry->breakdown->thread == thread) {
            cause->cycle = all_peers ? thread : NULL;
            return true;
        }
        all_peers &= inquiry->is_peer;
    }
    return false;
}

/* What was going on during the cause's segments. Returns whose time that is, or NULL. */
static const struct thread *walk_behind(const struct inquiry *inquiry, const struct cause *cause,
                                        const struct thread *thread, struct breakdown *next)
{
    const struct breakdown *breakdown = inquiry->breakdown;
    const struct thread *writer = NULL;

    vec_for_each (segment, &breakdown->segments) {
        if (&breakdown->causes.items[segment->cause] != cause)
            continue;
        if (thread) {
            walk_thread(next, NULL, thread, segment->span);
        } else if (segment->bio) {
            walk_awaited_bio(next, segment->bio, segment->span, BASIS_IDENTITY, NULL);
            writer = cause->reason->follow == FOLLOW_HOLDER ? cause->other : breakdown->thread;
        } else if (cause->reason->stage == STAGE_JOURNAL) {
            const struct thread *submitter =
                walk_journal_writes(next, inquiry->file, segment->span);

            writer = submitter ? submitter : writer;
        }
    }
    return thread ? thread : writer;
}

/* Only a wait says which call it is part of, and a holder may have had none. */
static void find_holders_call(struct cause *link)
{
    const struct thread *holder = link->thread;
    uint64_t middle_ns = link->hull.from_ns + span_ns(link->hull) / 2;

    if (holder->call && holder->call->start_ns <= middle_ns)
        link->call_type = holder->call->type;
    else if (holder->long_call.from_ns <= middle_ns && middle_ns < holder->long_call.to_ns)
        link->call_type = holder->long_call_type;
    link->in_storage_call = link->call_type != CALL_UNKNOWN;
}

static void follow(const struct inquiry *inquiry, struct cause *cause)
{
    const struct thread *thread = thread_behind(inquiry, cause);
    struct inquiry link = *inquiry;
    uint64_t stages[STAGE_COUNT];

    if ((thread && is_in_chain(inquiry, cause, thread)) ||
        inquiry->depth == inquiry->options->max_links)
        return;
    link.asker = inquiry;
    link.breakdown = &inquiry->options->scratch[link.depth++];
    link.is_peer =
        thread && (cause->reason->follow == FOLLOW_PEER || cause->reason->follow == FOLLOW_SERVER);
    breakdown_begin(link.breakdown, thread, link.is_peer ? thread->process : cause->victim);
    thread = link.breakdown->thread = walk_behind(inquiry, cause, thread, link.breakdown);
    if (!thread || !link.breakdown->total_ns)
        return;
    vec_for_each (its_cause, &link.breakdown->causes)
        its_cause->thread = thread;
    blame_causes(&link);

    /* What a commit was slow for may be spread over stages. A holder is told by its largest. */
    bool is_commit = cause->reason->stage == STAGE_JOURNAL;
    struct cause *main = is_commit ? main_cause(link.breakdown, STAGE_COUNT) : NULL;

    if (!main || !cause_has_rival(main))
        main = main_cause(link.breakdown, breakdown_stages(link.breakdown, stages));
    cause->next = xmalloc(sizeof(*cause->next));
    *cause->next = *main;
    cause->followed_ns = link.breakdown->total_ns;
    main->next = NULL;
    if (cause->reason->follow == FOLLOW_HOLDER && main->reason == &cpu_kernel &&
        !main->in_storage_call)
        find_holders_call(cause->next);
}

/* Culprits */

static struct culprit holder_culprit(const struct cause *cause)
{
    const struct cause *next = cause->next;

    /* In a convoy, the one who let the call in had mostly been waiting too. */
    if (next && next->reason->stage == cause->reason->stage && next->culprit.process)
        return next->culprit;
    if (next && !is_user(cause->other) && cause_has_rival(next))
        return next->culprit;
    return (struct culprit){.process = cause->other ? cause->other->process : NULL};
}

/* Another process that commits for everyone is at fault unless it was held up itself. */
static struct culprit commit_culprit(const struct cause *cause)
{
    const struct cause *next = cause->next;

    if (!next)
        return (struct culprit){0};
    if (!culprit_is_known(&next->culprit) && is_user(cause->other) &&
        next->thread->process != cause->victim)
        return (struct culprit){.process = next->thread->process};
    return next->culprit;
}

static void blame_causes(const struct inquiry *inquiry)
{
    const struct breakdown *breakdown = inquiry->breakdown;

    vec_for_each (cause, &breakdown->causes) {
        enum follow how = cause->reason->follow;

        if (how != FOLLOW_NOTHING && how != FOLLOW_WORKER) {
            struct inquiry here = *inquiry;

            /* Each thread's commit is that of the file that it was working on. */
            here.file = cause->call_file ? cause->call_file : inquiry->is_peer ? NULL : here.file;
            if (cause->reason->stage == STAGE_JOURNAL || how == FOLLOW_SERVER)
                cause->call_file = here.file;
            if (cause->total_ns * 100 >= inquiry->call_ns * SIZEABLE_PERCENT)
                follow(&here, cause);
            cause->culprit = how == FOLLOW_HOLDER || how == FOLLOW_PEER ? holder_culprit(cause)
                                                                        : commit_culprit(cause);
        }
        if (cause->reason->blame)
            cause->reason->blame(breakdown->model, cause);
    }
    inquiry->options->visit(inquiry->options->context, breakdown);
}

void blame_breakdown(struct breakdown *breakdown, const struct file *file,
                     const struct blame_options *options)
{
    blame_causes(&(struct inquiry){options, NULL, breakdown, file, .call_ns = breakdown->total_ns});
}
