#include "explain/reasons/rivals.h"

#include "base/units.h"
#include "explain/reasons/kernel_jobs.h"
#include "explain/trouble.h"
#include "model/bio_facts.h"
#include "model/evidence/device_load.h"
#include "model/evidence/evidence.h"

enum {
    BYTES_PER_IO = 16 * 1024, /* a small I/O takes a device about as long as moving this much */
    DISCARD_DIVISOR = 16,     /* a discard moves no data */
    RIVAL_PERCENT = 30,       /* of the device's busy time */
    OUTWEIGHS = 3,            /* a rival had this many times the victim's own load */
    FAR_OUTWEIGHS = 8,        /* the same, where the device was never seen idle */
    SLOWED = 8,               /* the device did this many times less than is usual for it */
    USUAL_AFTER_IOS = 16,
    MAX_APPLICATIONS = 8,
};

/* The processes of one name and cgroup. Each may be too small to notice. */
struct application_load {
    struct owner_load heaviest;
    struct load all;
};

/* What a device finished during a cause. */
struct device_census {
    const struct process *victim;
    const struct process *principal; /* of the awaited bio */
    const struct process *helper;    /* the same, if it is a kernel thread at work for the victim */
    uint64_t waited_ns;
    struct load all;
    struct load own;           /* with the filesystem's work for everyone */
    uint64_t shared_ios;       /* that work */
    uint64_t own_writeback_ns; /* of the victim's application, and of pages without an owner */
    struct load siblings;
    struct owner_load sibling; /* the heaviest */
    struct owner_load carried; /* the principal's */
    size_t application_count;
    struct application_load *applications;
};

static uint64_t weight(const struct load *load)
{
    return load->read_bytes + load->write_bytes + load->discard_bytes / DISCARD_DIVISOR +
           load->ios * BYTES_PER_IO;
}

static void count_stranger(struct device_census *census, const struct owner_load *done)
{
    struct application_load *lightest = census->applications;
    struct application_load *same = census->applications;

    for (; same < census->applications + census->application_count; same++) {
        if (culprits_alike(&(struct culprit){same->heaviest.process},
                           &(struct culprit){done->process}))
            break;
        lightest = same->all.busy_ns < lightest->all.busy_ns ? same : lightest;
    }
    if (same == census->applications + census->application_count) {
        if (census->application_count < MAX_APPLICATIONS)
            census->application_count++;
        else if (done->load.busy_ns > lightest->all.busy_ns)
            same = lightest;
        else
            return;
        *same = (struct application_load){*done};
    }
    load_add(&same->all, &done->load);
    if (done->load.busy_ns > same->heaviest.load.busy_ns)
        same->heaviest = *done;
}

static void count_owner(void *context, const struct owner_load *done)
{
    struct device_census *census = context;
    enum relation relation = relation_of(done->process, census->victim);

    if (!done->load.ios)
        return;
    load_add(&census->all, &done->load);
    if (done->buffered && relation != RELATION_STRANGER &&
        done->load.write_bytes > done->load.read_bytes)
        census->own_writeback_ns += done->load.busy_ns;
    if (relation == RELATION_NONE || relation == RELATION_SELF || done->process == census->helper ||
        (is_kworker(census->helper) && is_kworker(done->process))) {
        load_add(&census->own, &done->load);
        census->shared_ios += relation == RELATION_NONE ? done->load.ios : 0;
        return;
    }
    if (done->process == census->principal)
        census->carried = *done;
    if (relation != RELATION_SIBLING) {
        count_stranger(census, done);
        return;
    }
    load_add(&census->siblings, &done->load);
    if (done->load.busy_ns >= census->sibling.load.busy_ns)
        census->sibling = *done;
}

/* What md, dm or a loop device does on the way is part of the victim's own I/O. */
static bool is_added_by_stack(const struct bio *top, const struct process *principal)
{
    if (top->call_id)
        return false;
    if (top->repeats_upper || (bio_is_housekeeping(top) && top->content != CONTENT_JOURNAL))
        return is_kworker(principal) || bio_is_md_metadata(top);
    return false;
}

static void take_census(const struct cause *cause, struct device_census *census)
{
    census->victim = cause->victim;
    census->waited_ns = cause->total_ns;
    census->principal = bio_principal(cause->bio);
    if (is_added_by_stack(cause->bio->root, census->principal))
        census->helper = census->principal;
    if (cause->device->load)
        load_log_visit(&cause->device->load->log, cause->hull, cause->hull.from_ns + 1, count_owner,
                       census);
}

static bool is_far_less(uint64_t amount, uint64_t ns, uint64_t usual_amount, uint64_t usual_ns)
{
    return (double)amount * SLOWED * (double)usual_ns <= (double)usual_amount * (double)ns;
}

/* In requests and in bytes, since a change from large to small ones lowers only one of them. */
static bool has_slowed(const struct cause *cause, const struct load *during)
{
    const struct load *ever = &cause->device->load->totals;
    uint64_t bytes = during->read_bytes + during->write_bytes;
    uint64_t usual_ns = ever->busy_ns - MIN(ever->busy_ns, during->busy_ns);

    return ever->ios >= during->ios + USUAL_AFTER_IOS && !during->flushes &&
           !during->discard_bytes &&
           is_far_less(during->ios, cause->total_ns, ever->ios - during->ios, usual_ns) &&
           is_far_less(bytes, cause->total_ns, ever->read_bytes + ever->write_bytes - bytes,
                       usual_ns);
}

static void blame_owner(struct cause *cause, const struct owner_load *owner, enum load_role role)
{
    cause->culprit = (struct culprit){.process = owner->process};
    cause->load = *owner;
    cause->load_role = role;
}

/* The awaited I/O itself is part of the census where it ended within the cause. */
static void blame_nobody_else(struct cause *cause, const struct device_census *census,
                              bool counts_awaited)
{
    bool is_for_everyone = cause->thread->process != cause->victim;
    uint64_t ours =
        census->own.ios + census->siblings.ios - (is_for_everyone ? 0 : census->shared_ios);
    uint64_t awaited = counts_awaited ? cause->count : 0;

    cause->culprit = (struct culprit){.device = cause->device};
    cause->load.load = census->all;
    if (census->all.ios <= awaited)
        cause->load_role = LOAD_NONE;
    else
        cause->load_role = ours > awaited && 2 * ours > census->all.ios ? LOAD_OWN : LOAD_LIGHT;
}

/* Of the device's busy time, or of the wait if the device stood idle for part of it. */
static bool has_share(const struct load *load, const struct device_census *census)
{
    return load->ios &&
           load->busy_ns * 100 >= MAX(census->all.busy_ns, census->waited_ns) * RIVAL_PERCENT;
}

/* Strangers count together if they outweigh the victim `factor` times; a sibling only alone. */
static const struct owner_load *find_rival(const struct cause *cause,
                                           const struct device_census *census, unsigned factor)
{
    uint64_t own_weight = MAX(weight(&census->own), BYTES_PER_IO + (uint64_t)cause->bio->bytes);
    const struct application_load *heaviest = NULL;
    struct load strangers = {0};

    for (size_t i = 0; i < census->application_count; i++) {
        const struct application_load *application = &census->applications[i];

        load_add(&strangers, &application->all);
        if (!heaviest || application->all.busy_ns > heaviest->all.busy_ns)
            heaviest = application;
    }
    if (has_share(&census->sibling.load, census) &&
        weight(&census->sibling.load) >= OUTWEIGHS * own_weight &&
        census->sibling.load.busy_ns > strangers.busy_ns)
        return &census->sibling;
    if (!heaviest || !has_share(&strangers, census))
        return NULL;
    /* A commit that queues behind its own writes is just waiting for the device. */
    if (heaviest->heaviest.process == cause->thread->process &&
        is_commit_thread(cause->thread->process))
        return NULL;
    /* One flush can hold a device for as long as a great many writes. */
    if (heaviest->all.flushes && cause->reason->stage != STAGE_FLUSH &&
        2 * heaviest->all.busy_ns >= cause->total_ns)
        return &heaviest->heaviest;
    return weight(&strangers) >= factor * own_weight ? &heaviest->heaviest : NULL;
}

/* Whether what was waited for is itself a heavy load of another's, as in an ordered commit. */
static bool blame_carried(const struct model *model, struct cause *cause,
                          const struct device_census *census)
{
    const struct bio *top = cause->bio->root;

    if (top->op != OP_WRITE || !has_share(&census->carried.load, census) ||
        (census->carried.load.write_bytes < HEAVY_BYTES && !top->contributor))
        return false;
    /* It was the caller who asked for its own application's data to be written. */
    if (top->call_id && cause->thread->process == cause->victim &&
        relation_of(census->principal, cause->victim) != RELATION_STRANGER)
        return false;
    blame_owner(cause, &census->carried, top->contributor ? LOAD_JOURNAL : LOAD_CARRIED);
    cause->culprit.process = job_behind(model, cause->culprit.process);
    return true;
}

/* Whose sync or syncfs was writing out the device's dirty pages for most of the wait; or NULL. */
static const struct process *syncer_during(const struct model *model, const struct cause *cause)
{
    const struct global_sync *sync = model_global_sync(model);
    bool covers = !sync->filesystem;

    if (relation_of(sync->process, cause->victim) != RELATION_STRANGER ||
        2 * span_ns(span_clip(cause->hull, sync->span.from_ns, sync->span.to_ns)) <=
            span_ns(cause->hull))
        return NULL;
    if (sync->filesystem)
        vec_for_each (device, &sync->filesystem->devices)
            covers |= device_covers((*device)->disk, cause->device);
    return covers ? sync->process : NULL;
}

/* The victim's own dirty pages would have waited, or been its own sync's to write. */
static bool blame_syncer(const struct model *model, struct cause *cause,
                         const struct device_census *census)
{
    const struct bio *top = cause->bio->root;

    cause->requester = census->all.write_bytes >= HEAVY_BYTES ? syncer_during(model, cause) : NULL;
    if (!cause->requester || 2 * census->own_writeback_ns <= census->all.busy_ns ||
        (top->counts_as_dirty && (top->call_id || call_direction(cause->call_type) == CALL_SYNCS)))
        return false;
    blame_owner(cause, &(struct owner_load){cause->requester, .load = census->all}, LOAD_FORCED);
    return true;
}

static void blame_rival_or_device(const struct model *model, struct cause *cause,
                                  const struct device_census *census,
                                  const struct owner_load *rival, bool counts_awaited)
{
    bool slowed = cause->device->load && census->all.ios > cause->count * counts_awaited &&
                  has_slowed(cause, &census->all);

    if (!slowed && blame_syncer(model, cause, census))
        return;
    if (rival && !slowed) {
        blame_owner(cause, rival, LOAD_RIVAL);
        cause->culprit.process = job_behind(model, rival->process);
        return;
    }
    blame_nobody_else(cause, census, counts_awaited);
    if (slowed)
        cause->load_role = LOAD_DEVICE_SLOWED;
}

/* No census is needed where the device finished nothing else between the wait and the bio's end. */
static bool blame_idle_device(struct cause *cause, bool counts_awaited)
{
    const struct bio *bio = cause->bio;

    if (cause->count > 1 || bio->device_done_before_ns > cause->hull.from_ns ||
        bio->complete_ns == NO_TIME || (counts_awaited && bio_principal(bio) != cause->victim))
        return false;
    cause->culprit.device = cause->device;
    cause->load_role = LOAD_NONE;
    return true;
}

void blame_for_queue(const struct model *model, struct cause *cause)
{
    struct application_load applications[MAX_APPLICATIONS];

    if (blame_idle_device(cause, false))
        return;

    struct device_census census = {.applications = applications};

    take_census(cause, &census);
    if (!blame_carried(model, cause, &census))
        blame_rival_or_device(model, cause, &census, find_rival(cause, &census, 0), false);
}

/* A device that serves many requests at once is no slower for having company. */
static bool is_as_fast_as_alone(const struct cause *cause)
{
    const struct bio *bio = cause->bio;

    if (bio->op != OP_READ && bio->op != OP_WRITE)
        return false;
    return 2 * cause->longest_ns <= 3 * cause->device->load->alone_ns[bio->op == OP_WRITE];
}

void blame_for_service(const struct model *model, struct cause *cause)
{
    struct application_load applications[MAX_APPLICATIONS];

    if (blame_idle_device(cause, true))
        return;

    struct device_census census = {.applications = applications};

    take_census(cause, &census);
    /* No load explains a request that the device has not answered at all. */
    if (cause->bio->complete_ns == NO_TIME &&
        cause->hull.to_ns == model_audit(model)->duration_ns) {
        blame_device(model, cause);
    } else if (census.all.ios == census.own.ios && census.all.ios <= cause->count) {
        blame_nobody_else(cause, &census, true);
    } else if (!blame_carried(model, cause, &census)) {
        bool is_measured = cause->device->load->alone_ns[cause->bio->op == OP_WRITE];
        const struct owner_load *rival =
            find_rival(cause, &census, is_measured ? OUTWEIGHS : FAR_OUTWEIGHS);

        blame_rival_or_device(model, cause, &census,
                              rival && !is_as_fast_as_alone(cause) ? rival : NULL, true);
        if (cause->load_role == LOAD_OWN && is_as_fast_as_alone(cause))
            cause->load_role = LOAD_LIGHT;
        cause->may_be_slow_alone = cause->load_role == LOAD_RIVAL && !is_measured;
    }
}

/* Whoever wrote far more than the victim since the flush before, or NULL. */
static const struct owner_load *cache_filler(const struct cause *cause,
                                             const struct flushed_data *data)
{
    const struct owner_load *filler = NULL;
    uint64_t own_bytes = 0;

    for (size_t i = 0; data && i < FLUSH_WRITERS; i++) {
        const struct owner_load *writer = &data->writers[i];

        if (!writer->process || writer->process == cause->victim)
            own_bytes += writer->load.write_bytes;
        else if (!filler)
            filler = writer;
    }
    return filler && filler->load.write_bytes >= MAX(HEAVY_BYTES, OUTWEIGHS * own_bytes) ? filler
                                                                                         : NULL;
}

void blame_for_flush(const struct model *model UNUSED, struct cause *cause)
{
    struct application_load applications[MAX_APPLICATIONS];
    struct device_census census = {.applications = applications};
    const struct bio *bio = cause->bio;

    take_census(cause, &census);
    blame_nobody_else(cause, &census, true);
    if (bio->completion != COMPLETION_DONE || gravest_trouble(bio, true).kind)
        return;
    for (size_t leg = 0; leg < ARRAY_SIZE(bio->flushes); leg++) {
        const struct flush_leg *flush = &bio->flushes[leg];
        const struct flushed_data *data = device_flushed_data(bio->device, flush->issue_ns);
        const struct owner_load *filler = cache_filler(cause, data);

        /* Some devices take their time over a flush, however little it has to write. */
        if (filler && 2 * (flush->complete_ns - flush->issue_ns) <= 3 * data->light_ns)
            continue;
        if (filler && data->usual.busy_ns &&
            filler->load.write_bytes <= 2 * data->usual.write_bytes &&
            flush->complete_ns - flush->issue_ns >= SLOWED * data->usual.busy_ns) {
            cause->load_role = LOAD_DEVICE_SLOWED;
            return;
        }
        if (filler) {
            blame_owner(cause, filler, LOAD_CACHED);
            return;
        }
    }

    const struct owner_load *rival = find_rival(cause, &census, OUTWEIGHS);

    if (rival && weight(&rival->load) >= HEAVY_BYTES)
        blame_owner(cause, rival, LOAD_RIVAL);
}

void blame_device(const struct model *model UNUSED, struct cause *cause)
{
    cause->culprit = (struct culprit){.device = cause->device};
}
