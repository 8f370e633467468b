#include "model/io/stacking.h"

#include "base/units.h"
#include "model/evidence/gaps.h"
#include "model/io/bios.h"
#include "model/io/owners.h"
#include "model/names/devices.h"
#include "model/names/tasks.h"

#define EARLY_LINK_PATIENCE_NS NS_PER_MS

enum {
    MAX_LINKS = 8192,
    MAX_EARLY_LINKS = 65536, /* a lost event strands one until its token is reused */
    MAX_CANDIDATES = 4096,
};

void early_links_free(struct early_links *early)
{
    if (early)
        vec_free(&early->links);
    free(early);
}

static void clear_early_links(struct map *by_token)
{
    map_for_each (entry, by_token)
        early_links_free(entry->value);
    map_free(by_token);
}

void early_links_free_all(struct model *model)
{
    clear_early_links(&model->early_bio_links);
    clear_early_links(&model->early_request_links);
}

/* After a gap, the event that the links were for may have been lost and its token reused. */
static bool is_stranded(const struct model *model, const struct early_links *early)
{
    return model->now_ns > early->time_ns + EARLY_LINK_PATIENCE_NS &&
           model_has_io_gap(model, (struct span){early->time_ns, model->now_ns});
}

static struct early_links *early_links_for(struct model *model, struct map *by_token,
                                           uint64_t token)
{
    struct early_links *early = map_get(by_token, token);

    if (early && !is_stranded(model, early))
        return early;
    if (early)
        early_links_free(map_remove(by_token, token));
    if (by_token->count >= MAX_EARLY_LINKS)
        clear_early_links(by_token);
    early = xcalloc(1, sizeof(*early));
    map_put(by_token, token, early);
    early->time_ns = model->now_ns;
    return early;
}

struct early_links *early_links_take(const struct model *model, struct map *by_token,
                                     uint64_t token)
{
    struct early_links *early = by_token->count ? map_remove(by_token, token) : NULL;

    if (!early || !is_stranded(model, early))
        return early;
    early_links_free(early);
    return NULL;
}

void on_link(struct model *model, const struct event *event)
{
    bool is_origin = event->kind == EVENT_BLOCK_ORIGIN;
    struct map *by_token =
        event->kind == EVENT_BLOCK_MEMBERS ? &model->early_request_links : &model->early_bio_links;
    struct early_links *early =
        early_links_for(model, by_token, is_origin ? event->origin.bio : event->links.subject);

    if (is_origin) {
        if (event->origin.thread)
            early->origin = thread_for(model, event->origin.thread);
        early->throttled |= event->origin.throttled;
        return;
    }
    if (event->kind == EVENT_BLOCK_ANCESTORS)
        early->links.count = 0;
    for (size_t i = 0; i < LINKS_PER_EVENT && early->links.count < MAX_LINKS; i++)
        if (event->links.links[i])
            vec_push(&early->links, event->links.links[i]);
}

void bio_attach(struct bio *bio, struct bio *parent)
{
    bio->parent = parent;
    bio->root = parent->root;
    bio->root->references += bio->references;
    *(parent->last_child ? &parent->last_child->next_sibling : &parent->first_child) = bio;
    parent->last_child = bio;
}

static bool holds_sector(const struct bio *bio, uint64_t sector)
{
    return bio->sector != NO_SECTOR && sector - bio->sector < bio->bytes / SECTOR_BYTES;
}

/* Or another member's data, read to rebuild what a failed one held. */
static bool is_parity(const struct bio *bio, const struct bio *parent)
{
    return (parent->device->flags & DEVICE_MD) && (bio->flags & BLOCK_APPROXIMATE) &&
           !bio->is_piece;
}

/* It belongs to whoever caused it, but is at no place in their file. */
static void own_parity(struct bio *bio, const struct bio *parent)
{
    if (!parent->owner_count)
        return;

    struct owner owner = parent->owners[0];

    owner.offset = NO_OFFSET;
    owner.bytes = bio->bytes;
    owners_add(bio, owner);
}

/* `sector` is where on the parent's device the child's data starts, or NO_SECTOR. */
static void inherit(struct model *model, struct bio *bio, struct bio *parent, uint64_t sector)
{
    bio_attach(bio, parent);
    /* An imported trace does not describe devices. One whose bio has a child but no request is
     * bio-based. */
    if (model->info.links_inferred && !parent->io) {
        parent->device->flags |= DEVICE_BIO_BASED;
        parent->io_id = parent->id;
    }
    bio->content = parent->content;
    bio->call_id = parent->call_id;
    bio->inferred |= parent->inferred;
    bio->contributor = parent->contributor;
    if (!bio->cgroup)
        bio->cgroup = parent->cgroup;
    /* What RAID 5 reads in order to write is nobody's data. */
    if (bio->op != parent->op)
        return;
    if (is_parity(bio, parent))
        own_parity(bio, parent);
    else
        owners_inherit(bio, parent,
                       holds_sector(parent, sector) ? (sector - parent->sector) * SECTOR_BYTES : 0,
                       bio->bytes);
}

/* The oldest in flight at that place; one that does the same as `op` is preferred. */
static struct bio *bio_at(const struct model *model, const struct device *device, uint64_t sector,
                          enum block_op op)
{
    struct bio *other = NULL;
    unsigned looked_at = 0;

    list_for_each (bio, &model->bios_in_flight, struct bio, in_flight) {
        if (++looked_at > MAX_CANDIDATES)
            break;
        if (bio->device != device)
            continue;
        if (op == OP_FLUSH ? bio->op == OP_FLUSH || (bio->flags & BLOCK_PREFLUSH)
                           : holds_sector(bio, sector) && bio->op == op)
            return bio;
        if (!other && op != OP_FLUSH && holds_sector(bio, sector))
            other = bio;
    }
    return other;
}

bool bio_find_parent(struct model *model, struct bio *bio, const struct early_links *early)
{
    const struct device *from = early->to_device == bio->device ? early->from_device : NULL;
    uint64_t sector = from ? from->start + early->from_sector : NO_SECTOR;

    vec_for_each (token, &early->links) {
        struct bio *ancestor = map_get(&model->bios, *token);

        if (ancestor && ancestor->device != bio->device) {
            inherit(model, bio, ancestor, sector);
            return true;
        }
    }

    /* The device may have been described anew since the remap, and a bio is not its own parent. */
    struct bio *parent =
        from && from->disk != bio->device ? bio_at(model, from->disk, sector, bio->op) : NULL;

    if (parent) {
        bio->inferred = true;
        inherit(model, bio, parent, sector);
    }
    return parent != NULL;
}

static uint64_t loop_sector(const struct file *file, uint64_t offset)
{
    return (offset - file->loop->backing_offset) / SECTOR_BYTES;
}

struct bio *loop_bio_at(const struct model *model, const struct file *file, uint64_t offset)
{
    return bio_at(model, file->loop, loop_sector(file, offset), OP_WRITE);
}

/* A loop device reads and writes its file as any program would, so only the range ties them. */
bool bio_find_loop_parent(struct model *model, struct bio *bio, struct file *file, uint64_t offset)
{
    if (!file || !file->loop || file->loop == bio->device)
        return false;
    bio->repeats_upper = true;
    /* A buffered write to the backing file is written back long after the loop device's bio has
     * ended. */
    if (bio->op != OP_READ && !(bio->flags & BLOCK_DIRECT))
        return false;

    uint64_t sector = loop_sector(file, offset);
    uint64_t end = sector + bio->bytes / SECTOR_BYTES;
    struct bio *upper = bio_at(model, file->loop, sector, bio->op);

    if (!upper)
        return false;
    bio->inferred = true;
    inherit(model, bio, upper, sector);
    /* The loop device's request may have been merged from several bios. */
    while ((sector = upper->sector + upper->bytes / SECTOR_BYTES) < end &&
           (upper = bio_at(model, file->loop, sector, bio->op)))
        owners_inherit(bio, upper, (sector - upper->sector) * SECTOR_BYTES,
                       (uint32_t)(end - sector) * SECTOR_BYTES);
    return true;
}

/* NVMe multipath and RAID 0 send the very same bio on, and dm-multipath a clone of a request. */
static void pass_down(struct model *model, const struct block_event *event, struct bio *upper,
                      uint64_t from_sector)
{
    bool is_same_bio = upper->token == event->bio;

    if (is_same_bio) {
        map_remove(&model->bios, upper->token);
        upper->token = 0;
        upper->passed_down = true;
    }
    upper->retries_due -= upper->retries_due > 0;
    bio_hold(upper);

    struct bio *bio = bio_begin(model, event);

    bio->is_piece = true;
    bio->inferred |= !is_same_bio;
    bio->submitter = upper->submitter;
    inherit(model, bio, upper, from_sector);
    bio_release(upper);
}

/* In a gap a bio's end may be lost and its token reused, so there the place must match too. */
static bool is_still_that_bio(const struct bio *upper, const struct block_event *remap)
{
    return !upper->spans_gap || (upper->sector == remap->from_sector && upper->op == remap->op);
}

/* The bio on NVMe multipath's `head` that is going to a path: for the first time, or once more. */
static struct bio *head_bio(struct model *model, const struct event *event,
                            const struct device *head)
{
    struct bio *bio = map_get(&model->bios, event->block.bio);

    /* A path that is not ready gives a request back before any event has named its bios. */
    if (bio && !bio->io && bio->parent && bio->parent->device == head &&
        is_still_that_bio(bio->parent, &event->block)) {
        bio_fail_over(model, bio, event->cpu);
        bio = map_get(&model->bios, event->block.bio);
    }
    if (bio)
        return bio;
    /* Of the pieces that a path cut, only one can leave its token with the whole. */
    bio = bio_at(model, head, event->block.from_sector, event->block.op);
    return bio && bio->retries_due ? bio : NULL;
}

void on_remap(struct model *model, const struct event *event)
{
    const struct block_event *block = &event->block;
    struct device *device = model->subject.device;
    struct device *from = device_for(model, block->from_device);
    struct bio *upper = map_get(&model->bios, block->bio);

    if (!from)
        return;
    if (from->disk == device) {
        /* A bio that was passed down reaches a partition with no queue event to follow. */
        if (upper && upper->device == device && upper->parent && upper->parent->passed_down &&
            upper->sector == block->from_sector)
            upper->sector = block->sector;
        return;
    }
    if (device->flags & DEVICE_HIDDEN)
        upper = head_bio(model, event, from->disk);
    if (event->kind == EVENT_BLOCK_REQUEST_REMAP) {
        upper = bio_at(model, from->disk, block->from_sector, block->op);
        if (upper && block->bio && upper->token != block->bio)
            pass_down(model, block, upper, block->from_sector);
    } else if (upper && upper->device == from->disk && !upper->io &&
               is_still_that_bio(upper, block)) {
        pass_down(model, block, upper, block->from_sector);
    } else if (!model->info.links_inferred) { /* an importer has looked for the parent already */
        struct early_links *early = early_links_for(model, &model->early_bio_links, block->bio);

        early->from_device = from;
        early->to_device = device;
        early->from_sector = block->from_sector;
    }
}
