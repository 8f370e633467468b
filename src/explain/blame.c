#include "explain/blame.h"

#include <stdio.h>

#include "base/units.h"
#include "explain/dirtiers.h"
#include "explain/peer_chain.h"
#include "explain/timeline.h"

enum {
    MAX_CARRIED = 16,
    CARRIED_PERCENT = 30
};

static bool is_user(const struct thread *thread)
{
    return thread && !(thread->process->flags & TASK_KERNEL);
}

/* The other process for whose bios most of the account's time was spent. */
static void find_carried(const struct account *account, const struct process *caller,
                         struct blame *blame)
{
    struct {
        const struct process *process;
        const struct bio *top;
        struct span hull;
        uint64_t ns;
    } totals[MAX_CARRIED] = {0}, *largest = totals;

    vec_for_each (charge, &account->charges) {
        const struct bio *top = charge->bio ? charge->bio->root : NULL;
        const struct process *process = top && top->bytes ? bio_principal(top) : NULL;
        size_t i = 0;

        blame->io_ns += top ? span_ns(charge->span) : 0;
        if (!process || process == caller || (top->content == CONTENT_JOURNAL && !top->contributor))
            continue;
        while (i < MAX_CARRIED && totals[i].process && totals[i].process != process)
            i++;
        if (i == MAX_CARRIED)
            continue;
        if (!totals[i].process) {
            totals[i].process = process;
            totals[i].top = top;
            totals[i].hull = charge->span;
        }
        totals[i].hull.from_ns = MIN(totals[i].hull.from_ns, charge->span.from_ns);
        totals[i].hull.to_ns = MAX(totals[i].hull.to_ns, charge->span.to_ns);
        totals[i].ns += span_ns(charge->span);
        if (totals[i].ns > largest->ns)
            largest = &totals[i];
    }
    if (!largest->process || largest->ns * 100 < blame->io_ns * CARRIED_PERCENT)
        return;
    blame->carried = load_of(account->model, largest->top->device, largest->hull, largest->process);
    blame->carried.process = largest->process;
    blame->carried_is_journal = largest->top->content == CONTENT_JOURNAL;
}

static struct blame assess(const struct account *account, const struct thread *thread,
                           const struct process *caller)
{
    struct blame blame = {thread, account->total_ns, account_largest_stage(account)};

    blame.stage_ns = account->stages[blame.stage];
    blame.main = account_main_charge(account, blame.stage);

    const struct bio *bio = blame.main.longest.bio;

    if (bio)
        blame.rivals = rivals_on(account->model, bio->device, blame.main.hull, caller, bio);
    else if (blame.main.longest.reason == REASON_DIRTY_LIMIT)
        blame.rivals.rival = heaviest_dirtier(account->model, blame.main.hull);
    find_carried(account, caller, &blame);
    return blame;
}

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

/* Charges `next` with what was going on during the blamed waits. Returns whose time that is. */
static const struct thread *follow(const struct account *account, const struct blame *blame,
                                   const struct file *file, struct account *next)
{
    const struct charge *main = &blame->main.longest;
    const struct thread *other = main->other;
    const struct thread *writer = NULL;

    if (blame->stage == STAGE_JOURNAL && !other && main->reason != REASON_LOG_WRITE)
        other = jbd2_thread_of(account->model, file);

    /* XFS wakes its waiters from a worker that had no part in the wait. */
    bool by_writes = blame->stage == STAGE_JOURNAL && !thread_is_jbd2(other) &&
                     (!is_user(other) || main->reason == REASON_LOG_WRITE);

    if (blame->stage != STAGE_JOURNAL && blame->stage != STAGE_PEER &&
        (blame->stage != STAGE_LOCK || main->reason == REASON_FROZEN))
        return NULL;
    vec_for_each (charge, &account->charges) {
        if (reason_stage(charge->reason) != blame->stage)
            continue;
        if (by_writes) {
            const struct thread *submitter = charge_journal_writes(next, file, charge->span);

            writer = submitter ? submitter : writer;
        } else if (other && (charge->other == other || !charge->other)) {
            charge_thread(next, other, charge->span);
        }
    }
    return by_writes ? writer : other;
}

static void note_awaited(const struct account *account, const struct call *call,
                         struct explanation *explanation)
{
    vec_for_each (charge, &account->charges) {
        struct bio *top = charge->bio ? charge->bio->root : NULL;
        size_t i = 0;

        if (!top || top->call_id == call->id ||
            span_ns(charge->span) * 4 * MAX_AWAITED < explanation->total_ns)
            continue;
        while (i < explanation->awaited_count && explanation->awaited[i] != top)
            i++;
        if (i == explanation->awaited_count && i < MAX_AWAITED)
            explanation->awaited[explanation->awaited_count++] = top;
    }
}

static struct culprit direct_culprit(const struct blame *blame)
{
    const struct charge *main = &blame->main.longest;
    const struct device *device = main->bio ? main->bio->device : NULL;

    switch (blame->stage) {
    case STAGE_RUNQUEUE:
        return (struct culprit){.process = main->other ? main->other->process : NULL};
    case STAGE_MEMORY:
        return (struct culprit){.process = blame->rivals.rival.process};
    case STAGE_THROTTLE:
        return (struct culprit){
            .cgroup = main->reason != REASON_WBT && main->bio ? main->bio->cgroup : NULL};
    case STAGE_QUEUE:
        if (blame->rivals.rival.process)
            return (struct culprit){.process = blame->rivals.rival.process};
        return (struct culprit){.device = device};
    case STAGE_STACKING:
    case STAGE_DEVICE:
    case STAGE_FLUSH:
        return (struct culprit){.device = device};
    default:
        return (struct culprit){0};
    }
}

/* Whoever gave the commit its work, else whoever was in its way, else where it was slow. */
static struct culprit journal_culprit(const struct inquiry *inquiry)
{
    const struct process *caller = inquiry->blames[0].thread->process;
    const struct blame *last = &inquiry->blames[inquiry->blame_count - 1];
    const struct load *rival = &last->rivals.rival;

    for (size_t i = 1; i < inquiry->blame_count; i++) {
        const struct blame *link = &inquiry->blames[i];

        if (link->carried.process)
            return (struct culprit){.process = link->carried.process};
        if (inquiry->blames[i - 1].main.longest.reason == REASON_HANDLES && is_user(link->thread) &&
            link->thread->process != caller)
            return (struct culprit){.process = link->thread->process};
    }
    if (last == inquiry->blames)
        return (struct culprit){0};
    if (rival->process && rival->bytes >= HEAVY_LOAD_BYTES && last->stage != STAGE_STACKING)
        return (struct culprit){.process = rival->process};
    return direct_culprit(last);
}

/* In a convoy, the one who let the call in had mostly been waiting too. */
static struct culprit holder_culprit(const struct inquiry *inquiry)
{
    const struct process *holder = NULL;

    for (size_t i = 1; i < inquiry->blame_count; i++) {
        const struct blame *link = &inquiry->blames[i];

        if (is_user(link->thread))
            holder = link->thread->process;
        else if (link->carried.process)
            holder = link->carried.process;
        if (link->stage != inquiry->blames[0].stage)
            break;
    }
    return (struct culprit){.process = holder};
}

static bool is_in_chain(const struct inquiry *inquiry, const struct thread *thread)
{
    for (size_t i = 1; i < inquiry->blame_count; i++)
        if (inquiry->blames[i].thread == thread)
            return true;
    return false;
}

static struct culprit find_culprit(const struct inquiry *inquiry)
{
    enum stage cause = inquiry->blames[0].stage;

    if (cause == STAGE_JOURNAL)
        return journal_culprit(inquiry);
    if (cause == STAGE_LOCK || cause == STAGE_PEER)
        return holder_culprit(inquiry);
    return direct_culprit(&inquiry->blames[0]);
}

struct inquiry inquiry_from(const struct inquiry *inquiry, size_t first)
{
    struct inquiry rest = {inquiry->call, .blame_count = inquiry->blame_count - first};

    memcpy(rest.blames, &inquiry->blames[first], rest.blame_count * sizeof(struct blame));
    rest.culprit = find_culprit(&rest);
    return rest;
}

bool inquire(const struct account *account, const struct call *call, struct inquiry *inquiry,
             struct explanation *explanation)
{
    const struct model *model = account->model;
    const struct process *caller = call->thread->process;
    const struct file *file = call->file;
    struct account link = {model};
    bool complete = true;

    inquiry->call = call;
    inquiry->cycle = NULL;
    inquiry->blames[0] = assess(account, call->thread, caller);
    note_awaited(account, call, explanation);
    for (inquiry->blame_count = 1; inquiry->blame_count <= MAX_CHAIN; inquiry->blame_count++) {
        struct blame *blame = &inquiry->blames[inquiry->blame_count];
        const struct blame *previous = blame - 1;
        struct account next = {model};
        const struct thread *thread = follow(account, previous, file, &next);

        account_free(&link);
        link = next;
        account = &link;
        complete &= !link.out_of_memory;
        if (thread && chain_closes_at(inquiry, thread))
            inquiry->cycle = thread;
        if (!thread || !link.total_ns || inquiry->cycle || is_in_chain(inquiry, thread))
            break;
        /* From here on it is the peer's own I/O, on the peer's file. */
        if (previous->stage == STAGE_PEER)
            caller = thread->process;
        *blame = assess(&link, thread, caller);
        if (previous->stage == STAGE_PEER)
            file = blamed_wait(blame) ? blamed_wait(blame)->call_file : NULL;
        explanation->inferred |= link.inferred;
        note_awaited(&link, call, explanation);
    }
    account_free(&link);
    inquiry->culprit = find_culprit(inquiry);
    return complete;
}
