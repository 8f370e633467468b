#include "model/evidence/journal.h"

#include "base/units.h"
#include "model/names/devices.h"

/* When there are more, the smallest makes way, which cannot hide one that has most of the work. */
enum {
    MAX_SHARES = 16
};

/* Less than this is a few operations, which do not make a commit slow. */
enum {
    SIZEABLE_BYTES = 128 * 1024,
    MAIN_USER_BYTES = 8 * SIZEABLE_BYTES,
};

#define HALF_LIFE_NS (2 * NS_PER_S)

struct work_tally {
    struct share {
        struct process *process;
        uint64_t bytes;
    } shares[MAX_SHARES];
    uint64_t total;
};

struct journal {
    struct work_tally running;
    struct work_tally committing;
    struct work_tally recent; /* fades with time */
    uint64_t faded_ns;
    bool announces_commits; /* jbd2 does; for XFS a commit starts when an idle log is written */
    unsigned writes_in_flight;
};

static void tally_add(struct work_tally *tally, struct process *process, uint64_t bytes)
{
    struct share *chosen = tally->shares;

    tally->total += bytes;
    if (!process)
        return;
    for (struct share *share = tally->shares; share < tally->shares + MAX_SHARES; share++) {
        if (share->process == process) {
            share->bytes += bytes;
            return;
        }
        if (share->bytes < chosen->bytes)
            chosen = share;
    }
    *chosen = (struct share){process, bytes};
}

/* Who has more than half of it, and at least that much; or NULL. */
static struct process *tally_majority(const struct work_tally *tally, uint64_t least_bytes)
{
    for (const struct share *share = tally->shares; share < tally->shares + MAX_SHARES; share++)
        if (share->bytes * 2 > tally->total && share->bytes >= least_bytes)
            return share->process;
    return NULL;
}

static void fade(struct journal *journal, uint64_t now_ns)
{
    uint64_t halvings = MIN((now_ns - journal->faded_ns) / HALF_LIFE_NS, 63);

    if (!halvings)
        return;
    journal->faded_ns = now_ns;
    journal->recent.total >>= halvings;
    for (size_t i = 0; i < MAX_SHARES; i++)
        journal->recent.shares[i].bytes >>= halvings;
}

const struct process *journal_main_user(const struct filesystem *filesystem)
{
    const struct journal *journal = filesystem ? filesystem->journal : NULL;

    return journal ? tally_majority(&journal->recent, MAIN_USER_BYTES) : NULL;
}

/* The running work goes into the commit, which begins anew unless it is `under_way`. */
static void commit(struct journal *journal, bool under_way)
{
    uint64_t total = journal->running.total + (under_way ? journal->committing.total : 0);

    if (!under_way)
        journal->committing = (struct work_tally){0};
    for (size_t i = 0; i < MAX_SHARES; i++)
        tally_add(&journal->committing, journal->running.shares[i].process,
                  journal->running.shares[i].bytes);
    journal->committing.total = total;
    journal->running = (struct work_tally){0};
}

void on_journal(struct model *model, const struct event *event)
{
    struct filesystem *filesystem = filesystem_for(model, event->dirty.filesystem);
    const struct thread *thread = model->subject.thread;

    if (!filesystem)
        return;
    if (!filesystem->journal)
        filesystem->journal = xcalloc(1, sizeof(*filesystem->journal));
    model->subject.device = filesystem->devices.count ? filesystem->devices.items[0] : NULL;
    if (event->kind == EVENT_JOURNAL_COMMIT) {
        filesystem->journal->announces_commits = true;
        commit(filesystem->journal, false);
    } else {
        bool is_user = thread && !(thread->process->flags & TASK_KERNEL);
        struct process *process = is_user ? thread->process : NULL;

        fade(filesystem->journal, model->now_ns);
        tally_add(&filesystem->journal->running, process, event->dirty.bytes);
        tally_add(&filesystem->journal->recent, process, event->dirty.bytes);
    }
}

static struct journal *journal_under(const struct model *model, const struct bio *bio)
{
    const struct device *device = device_at_sector(bio->device, bio->sector);

    vec_for_each (filesystem, &model->catalog.filesystems)
        vec_for_each (member, &(*filesystem)->devices)
            if (*member == device && (*filesystem)->journal)
                return (*filesystem)->journal;
    return NULL;
}

void journal_note_write(struct model *model, struct bio *bio)
{
    struct journal *journal = bio->journal = journal_under(model, bio);

    if (!journal)
        return;
    if (!journal->announces_commits && journal->running.total)
        commit(journal, journal->writes_in_flight > 0);
    journal->writes_in_flight++;
    fade(journal, model->now_ns);

    /* Frequent syncs make every commit small, even beside a process that floods the journal. */
    bool is_flooded = tally_majority(&journal->recent, MAIN_USER_BYTES);

    bio->contributor = tally_majority(&journal->committing, is_flooded ? 0 : SIZEABLE_BYTES);
}

void journal_note_metadata(const struct model *model, struct bio *bio)
{
    const struct journal *journal = journal_under(model, bio);

    if (journal)
        bio->contributor = tally_majority(&journal->recent, MAIN_USER_BYTES);
}

void journal_written(struct bio *bio)
{
    bio->journal->writes_in_flight--;
}

void journals_free(struct model *model)
{
    vec_for_each (filesystem, &model->catalog.filesystems)
        free((*filesystem)->journal);
}
