/*
 * Devices that are built on others: time inside them, and the I/O that they add to a bio's own.
 * Advice that cites nothing is tried in tests/guest/test_stacked_devices.py.
 */
#include "explain/reasons/stacking.h"

#include <stdio.h>

#include "base/text.h"
#include "base/units.h"
#include "explain/reasons/conditions.h"
#include "explain/reasons/families.h"
#include "explain/reasons/kernel_jobs.h"
#include "explain/reasons/rivals.h"
#include "model/evidence/device_load.h"
#include "model/evidence/evidence.h"
#include "model/evidence/holds.h"
#include "model/settings.h"

/* Settings are read once a second, so a shorter wait is not put down to one. */
#define HELD_NS (10 * NS_PER_MS)

/* A pool's or an array's worker that is merely busy does not take this long. */
#define LONG_HELD_NS (100 * NS_PER_MS)

/* No event ends the suspension that loading a new table takes. */
#define TABLE_SWAP_NS NS_PER_S

static const char *targets_of(const struct model *model, const struct device *device)
{
    const char *targets = device->flags & DEVICE_DM ? device_setting(model, device, "targets") : "";

    return targets ? targets : "";
}

static bool has_target(const char *targets, const char *name)
{
    return text_has_item(targets, ',', name);
}

/* Whether there are targets, and all are among the names. */
static bool has_only(const char *targets, const char *names)
{
    char target[32];

    if (!*targets)
        return false;
    for (size_t length; *targets; targets += length + (targets[length] == ',')) {
        length = strcspn(targets, ",");
        snprintf(target, sizeof(target), "%.*s", (int)length, targets);
        if (!text_has_item(names, ' ', target))
            return false;
    }
    return true;
}

/* Inside */

const struct reason stacking_dm = {
    .id = "stacking.dm",
    .stage = STAGE_STACKING,
    .text = "a dm target",
    .sentence = "inside {device}",
    .blame = blame_device,
};

static bool is_with_dm(const struct bio *bio)
{
    return !bio->first_child && bio->completion == COMPLETION_PENDING;
}

static bool is_still_held(const struct model *model UNUSED, const struct cause *cause)
{
    return is_with_dm(cause->bio);
}

/* A thin volume is suspended with its pool. */
static const struct process *suspender_during(const struct model *model, const struct bio *bio,
                                              struct span gap)
{
    const struct device *device = bio->device;
    const struct process *suspender = suspender_of(device, gap, is_with_dm(bio));

    if (!suspender && device->lowers.count && has_target(targets_of(model, device), "thin"))
        return suspender_of(device->lowers.items[0], gap, is_with_dm(bio));
    return suspender;
}

static void blame_suspender(const struct model *model, struct cause *cause)
{
    const struct hold *latest = &cause->device->suspension;

    cause->requester = suspender_during(model, cause->bio, cause->hull);
    if (!span_ns(latest->span) && cause->hull.from_ns - latest->span.to_ns < TABLE_SWAP_NS)
        cause->requester = latest->holder;
    cause->culprit = cause->requester ? (struct culprit){.process = cause->requester}
                                      : (struct culprit){.device = cause->device};
}

static const struct reason stacking_suspended = {
    .id = "stacking.suspended",
    .stage = STAGE_STACKING,
    .text = "a suspended dm device",
    .sentence = "inside {device}, which was suspended[ by {requester}]",
    .blame = blame_suspender,
    .advice =
        (const struct advice[]){
            {is_still_held, "Resume it with 'dmsetup resume'."},
            {NULL, "Look at what changed its table then, such as LVM resizing it or taking a "
                   "snapshot."},
            {0},
        },
};

static bool is_on_dm(const struct model *model UNUSED, const struct cause *cause)
{
    return cause->device->flags & DEVICE_DM;
}

static const struct reason stacking_no_path = {
    .id = "stacking.no_path",
    .stage = STAGE_STACKING,
    .text = "a multipath device that has no path to use",
    .sentence = "inside {device}, which had no path to send it down",
    .blame = blame_device,
    .advice =
        (const struct advice[]){
            {is_on_dm, "Bring a path back: 'dmsetup status' marks the failed ones with F."},
            {NULL, "Bring a path back: see state and ana_state under /sys/class/nvme."},
            {0},
        },
};

static void keep_heaviest_writer(void *context, const struct owner_load *done)
{
    struct owner_load *heaviest = context;

    if (done->process && !(done->process->flags & TASK_KERNEL) &&
        done->load.write_bytes > heaviest->load.write_bytes)
        *heaviest = *done;
}

/* An overwrite takes no new block, so the heaviest writer is only named, and not the culprit. */
static void blame_pool(const struct model *model, struct cause *cause)
{
    const struct device *pool = cause->device->lowers.count ? cause->device->lowers.items[0] : NULL;

    blame_device(model, cause);
    vec_for_each (volume, &model_catalog(model)->devices)
        if ((*volume)->load && (*volume)->lowers.count && (*volume)->lowers.items[0] == pool)
            load_log_visit_totals(&(*volume)->load->log, keep_heaviest_writer, &cause->load);
}

static const struct reason stacking_pool_full = {
    .id = "stacking.pool_full",
    .stage = STAGE_STACKING,
    .text = "a thin pool that gives out no blocks",
    .sentence = "inside {device}, whose thin pool was full or suspended"
                "[; {writer} had lately written the most to it, {bytes}]",
    .blame = blame_pool,
    .advice =
        (const struct advice[]){
            {NULL, "If 'dmsetup status' shows the pool as out_of_data_space, extend it."},
            {0},
        },
};

static const struct reason stacking_crypt = {
    .id = "stacking.crypt",
    .stage = STAGE_STACKING,
    .text = "dm-crypt's workers",
    .sentence = "inside {device}, for its workers to encrypt or decrypt the data",
    .blame = blame_device,
    .advice =
        (const struct advice[]){
            /* Documentation/admin-guide/device-mapper/dm-crypt.rst, "no_read_workqueue" */
            {NULL, "This is CPU time, or a wait for a worker. The table's options "
                   "no_read_workqueue and no_write_workqueue do without the workers."},
            {0},
        },
};

const struct reason stacking_md = {
    .id = "stacking.md",
    .stage = STAGE_STACKING,
    .text = "an md array",
    .sentence = "inside {device}",
    .blame = blame_device,
};

const struct reason stacking_driver = {
    .id = "stacking.driver",
    .stage = STAGE_STACKING,
    .text = "another driver that passes I/O on",
    .sentence = "inside {device}",
    .blame = blame_device,
};

/* These pass a bio on in the submitter's own context, unless they are suspended. */
static bool was_deferred(const struct bio *bio, const char *targets)
{
    const struct bio *child = bio->first_child;

    return child && !bio_wants_flush(bio) && child->submitter != bio->submitter &&
           has_only(targets, "linear striped thin-pool");
}

static bool is_from_same_device(const struct bio *other, const void *bio)
{
    return other->parent && other->parent->device == ((const struct bio *)bio)->device;
}

static bool is_write_from_same_device(const struct bio *other, const void *bio)
{
    return other->op == OP_WRITE && is_from_same_device(other, bio);
}

static bool passed_others_on(const struct model *model, const struct bio *bio, struct span gap,
                             bio_test *test)
{
    return bio_in_flight_at(model, model_recent_bios(model), gap.from_ns + span_ns(gap) / 2, test,
                            bio);
}

/* A write also waits for another that is filling the same new block. */
static bool waits_for_pool(const struct model *model, const struct bio *bio, struct span gap)
{
    return bio->op == OP_WRITE && span_ns(gap) >= LONG_HELD_NS &&
           !passed_others_on(model, bio, gap, is_write_from_same_device);
}

/* A request is also held while its path is full. */
static bool waits_for_path(const struct model *model, const struct bio *bio, struct span gap)
{
    const struct bio *last = bio->last_child;

    return span_ns(gap) >= HELD_NS &&
           (!last || gap.to_ns <= last->queue_ns || bio->completion == COMPLETION_PENDING) &&
           !passed_others_on(model, bio, gap, is_from_same_device);
}

static const struct reason stacking_md_sync = {
    .id = "stacking.md_sync",
    .stage = STAGE_STACKING,
    .text = "an md resync or reshape to let go of a region",
    .sentence =
        "inside {device}, whose resync or reshape kept it out of the region that it was working on",
    .blame = blame_device,
    .advice =
        (const struct advice[]){
            /* Documentation/admin-guide/md.rst, "sync_speed_max" */
            {NULL, "The slower the job goes, the longer it keeps a region. If md/sync_speed_max of "
                   "{device} was lowered, raise it."},
            {0},
        },
};

static bool is_nvme_multipath(const struct device *device)
{
    return device->lowers.count && (device->lowers.items[0]->flags & DEVICE_HIDDEN);
}

struct recognition recognise_gap(const struct model *model, const struct bio *bio, struct span gap,
                                 const struct reason *plain)
{
    const char *targets = targets_of(model, bio->device);
    bool is_held =
        span_ns(gap) >= HELD_NS && (!bio->first_child || gap.to_ns <= bio->first_child->queue_ns);

    if (is_held && (device_setting_has(model, bio->device, "suspended", "1") ||
                    was_deferred(bio, targets) || suspender_during(model, bio, gap)))
        return (struct recognition){&stacking_suspended, BASIS_TIMING};
    if ((has_target(targets, "multipath") || is_nvme_multipath(bio->device)) &&
        waits_for_path(model, bio, gap))
        return (struct recognition){&stacking_no_path, BASIS_TIMING};
    if (is_held && span_ns(gap) >= LONG_HELD_NS && md_is_syncing(model, bio->device))
        return (struct recognition){&stacking_md_sync, BASIS_TIMING};
    if (is_held && has_target(targets, "thin") && waits_for_pool(model, bio, gap))
        return (struct recognition){&stacking_pool_full, BASIS_TIMING};
    return (struct recognition){has_target(targets, "crypt") ? &stacking_crypt : plain};
}

/* Beneath */

bool device_makes_own_io(const struct model *model, const struct device *device)
{
    return !has_only(targets_of(model, device), "linear striped crypt delay multipath flakey");
}

/* A flush is for the whole disk. */
bool is_on_lower(const struct device *upper, const struct bio *bio)
{
    if (bio->device == upper)
        return false;
    if (bio->op != OP_FLUSH)
        return device_covers(upper, device_at_sector(bio->device, bio->sector));
    vec_for_each (partition, &bio->device->partitions)
        if (device_covers(upper, *partition))
            return true;
    return device_covers(upper, bio->device);
}

/* An origin's table does not name the devices that its snapshots copy to. */
bool lies_beneath(const struct model *model, const struct device *upper, const struct bio *lower)
{
    if (is_on_lower(upper, lower))
        return true;
    if (!upper->lowers.count || !has_target(targets_of(model, upper), "snapshot-origin"))
        return false;
    vec_for_each (device, &model_catalog(model)->devices)
        if (has_target(targets_of(model, *device), "snapshot") &&
            device_covers(*device, upper->lowers.items[0]) && is_on_lower(*device, lower))
            return true;
    return false;
}

/* No table's arguments are recorded, so the origin is taken to be the largest device beneath. */
const struct device *cache_missed_by(const struct model *model, const struct bio *bio)
{
    for (; bio->parent && bio->op != OP_FLUSH; bio = bio->parent) {
        const struct device *cache = bio->parent->device;
        const struct device *member = device_member_on(cache, bio->device);
        size_t smaller = 0;

        vec_for_each (lower, &cache->lowers)
            smaller += (*lower)->sectors < member->sectors;
        if (smaller && smaller + 1 == cache->lowers.count &&
            has_only(targets_of(model, cache), "cache writecache"))
            return cache;
    }
    return NULL;
}

static const struct reason device_snapshot_copy = {
    .id = "device.snapshot_copy",
    .stage = STAGE_DEVICE,
    .text = "a dm snapshot's copy on write",
    .sentence = "for {device} to copy a chunk for a dm snapshot[, {company}]",
    .blame = blame_for_service,
    .advice =
        (const struct advice[]){
            {NULL, "The first write to each chunk waits for its copy. Remove the snapshot once it "
                   "is not needed."},
            {0},
        },
};

static const struct reason device_thin_provision = {
    .id = "device.thin_provision",
    .stage = STAGE_DEVICE,
    .text = "a thin pool's new blocks and its metadata",
    .sentence = "for {device} to prepare or map a block for a thin volume[, {company}]",
    .blame = blame_for_service,
    .advice =
        (const struct advice[]){
            /* Documentation/admin-guide/device-mapper/thin-provisioning.rst, "Constructor" and
             * "Updating on-disk metadata" */
            {NULL, "A new block is zeroed first, unless the pool has skip_block_zeroing, and a "
                   "flush commits the pool's metadata, which can have a faster device."},
            {0},
        },
};

static const struct reason device_read_modify_write = {
    .id = "device.read_modify_write",
    .stage = STAGE_DEVICE,
    .text = "the reads that RAID 5 or 6 needs to write part of a stripe",
    .sentence = "for {device} to read what a write to part of a stripe needs for its parity"
                "[, {company}]",
    .blame = blame_for_service,
    .advice =
        (const struct advice[]){{NULL, "Write whole, aligned stripes: they need no reads."}, {0}},
};

static const struct reason device_md_metadata = {
    .id = "device.md_metadata",
    .stage = STAGE_DEVICE,
    .text = "an md array's bitmap or superblock",
    .sentence = "for {device} to update an md array's bitmap or superblock[, {company}]",
    .blame = blame_for_service,
};

static void blame_md_sync(const struct model *model, struct cause *cause)
{
    const struct thread *submitter = cause->bio->root->submitter;

    cause->culprit.process = submitter ? job_behind(model, submitter->process) : NULL;
}

/* RAID 1 and 10 keep writes out of the region that is being synced, and RAID 5 out of a stripe. */
static const struct reason device_md_sync = {
    .id = "device.md_sync",
    .stage = STAGE_DEVICE,
    .text = "a step of an md resync, check or reshape in the same region",
    .sentence = "for {device} to serve {culprit}, which was working on the same region",
    .blame = blame_md_sync,
    .advice = (const struct advice[]){{NULL, MD_SYNC_ADVICE}, {0}},
};

static const struct reason *reason_of_md_io(const struct model *model, const struct bio *lower)
{
    if (bio_is_md_metadata(lower))
        return &device_md_metadata;
    if (lower->parent || !lower->submitter)
        return NULL;
    return is_md_sync(model, lower->submitter->process) ? &device_md_sync : NULL;
}

const struct reason *reason_of_extra_io(const struct model *model, const struct bio *upper,
                                        const struct bio *lower)
{
    if (lower->parent == upper)
        return (upper->device->flags & DEVICE_MD) && upper->op == OP_WRITE && lower->op == OP_READ
                   ? &device_read_modify_write
                   : NULL;
    if (upper->device->flags & DEVICE_MD)
        return reason_of_md_io(model, lower);

    const char *targets = targets_of(model, upper->device);

    if (has_target(targets, "snapshot") || has_target(targets, "snapshot-origin"))
        return &device_snapshot_copy;
    return has_target(targets, "thin") ? &device_thin_provision : NULL;
}

const struct reason *const stacking_reasons[] = {
    &stacking_dm,
    &stacking_suspended,
    &stacking_no_path,
    &stacking_pool_full,
    &stacking_crypt,
    &stacking_md,
    &stacking_md_sync,
    &stacking_driver,
    &device_snapshot_copy,
    &device_thin_provision,
    &device_read_modify_write,
    &device_md_metadata,
    &device_md_sync,
    NULL,
};
