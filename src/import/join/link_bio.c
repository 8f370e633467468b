/* Links the events that are about one bio. */
#include "base/units.h"
#include "import/join/link.h"

/* A bio goes from remap to request within one thread, so that thread's newest is meant. */
static inline struct entry *find_own(struct linker *linker, const struct event *event,
                                     struct disk_position place, enum entry_stage stage)
{
    struct entry *another_threads = NULL;

    in_flight_for_each(entry, &linker->in_flight, place)
    {
        if (entry->stage != stage)
            continue;
        if (entry->thread == event->thread)
            return entry;
        if (!another_threads)
            another_threads = entry;
    }
    return another_threads;
}

/* A bio that is remapped twice, as onto a partition, has only reached `from_sector` so far. */
static struct entry *find_remapped(struct linker *linker, const struct event *event,
                                   struct disk_position place, uint32_t device)
{
    place.device = device;
    if (place.op != OP_EMPTY_FLUSH)
        place.sector = event->block.from_sector;

    struct entry *entry = find_own(linker, event, place, ENTRY_REMAPPED);

    return entry && entry->thread == event->thread ? entry : NULL;
}

static uint32_t find_parent(struct linker *linker, const struct event *event,
                            struct disk_position place)
{
    struct disk *upper = map_get(&linker->in_flight.disks, event->block.from_device);

    if (!upper || !upper->shows_bios || upper->number == place.device)
        return 0;
    place.device = upper->number;
    if (place.op != OP_EMPTY_FLUSH)
        place.sector = event->block.from_sector;

    struct entry *parent = find_own(linker, event, place, ENTRY_QUEUED);

    if (!parent && event->block.bytes)
        parent = in_flight_find_around(&linker->in_flight, place, event->block.bytes);
    return parent ? parent->bio : 0;
}

void link_remap(struct linker *linker, const struct event *event)
{
    struct disk_position place = place_of(&event->block);
    struct entry *entry = find_remapped(linker, event, place, event->block.device);

    /* Older kernels file the first step under the partition. */
    if (!entry)
        entry = find_remapped(linker, event, place, event->block.from_device);
    if (entry) {
        in_flight_move(&linker->in_flight, entry, place);
    } else {
        entry = link_add(linker, event, place, ENTRY_REMAPPED);
        entry->parent = find_parent(linker, event, place);
    }
    link_emit_block(linker, event, place, NULL)->bio = bio_token(&linker->in_flight, entry);
}

/* md sends a flush to its members with no remap event. */
static uint32_t find_flush_parent(const struct linker *linker, const struct event *event)
{
    const struct entry *parent = linker->flush_parent;

    if (!parent || parent->stage != ENTRY_QUEUED || !(parent->flags & BLOCK_PREFLUSH) ||
        parent->thread != event->thread || parent->place.device == event->block.device)
        return 0;
    return parent->bio;
}

static void note_flush(struct linker *linker, struct disk *disk, struct entry *entry,
                       bool has_parent)
{
    in_flight_await_flush(disk, entry);
    if (DEVICE_MAJOR(disk->number) == DEVICE_MAJOR_MD || (!has_parent && !disk->shows_requests))
        linker->flush_parent = entry;
}

/* The journal's thread also writes ordered data, which has none of these flags. */
static enum io_content content_of(const struct linker *linker, const struct event *event)
{
    unsigned flags = event->block.flags;

    if ((flags & (BLOCK_META | BLOCK_PREFLUSH | BLOCK_FUA)) &&
        window_is_journal_thread(linker->window, event->thread))
        return CONTENT_JOURNAL;
    if (flags & BLOCK_META)
        return CONTENT_METADATA;
    return flags & BLOCK_READAHEAD ? CONTENT_READAHEAD : CONTENT_UNKNOWN;
}

static void emit_parent(struct linker *linker, const struct event *event, struct disk *disk,
                        const struct entry *entry, uint32_t parent)
{
    uint32_t upper = in_flight_entry_of(&linker->in_flight, parent)->place.device;

    if (upper != disk->upper) {
        struct event lower = {event->time_ns, .kind = EVENT_DEVICE_LOWER, .cpu = event->cpu};

        lower.device = (struct device_event){.device = upper, .other = disk->number};
        link_emit(linker, &lower);
        disk->upper = upper;
    }
    link_emit_link(linker, event, EVENT_BLOCK_ANCESTORS, entry->bio, parent);
}

/* Some 4.x kernels trace the rest of a split bio as queued a second time. */
static bool is_queued_again(struct linker *linker, const struct event *event,
                            struct disk_position place)
{
    struct entry *entry = find_own(linker, event, place, ENTRY_QUEUED);

    return entry && entry->is_rest && entry->thread == event->thread &&
           entry->bytes == event->block.bytes;
}

void link_queue(struct linker *linker, const struct event *event, struct disk *disk)
{
    struct disk_position place = place_of(&event->block);
    struct entry *entry = find_own(linker, event, place, ENTRY_REMAPPED);
    uint32_t parent = entry ? entry->parent : 0;

    disk->shows_bios = true;
    if (entry) {
        entry_reach(entry, ENTRY_QUEUED);
        entry->bytes = event->block.bytes;
        entry->flags = event->block.flags;
        entry->thread = event->thread;
    } else if (UNLIKELY(is_queued_again(linker, event, place))) {
        link_emit_block(linker, event, place, NULL);
        return;
    } else {
        entry = link_add(linker, event, place, ENTRY_QUEUED);
    }
    entry->bio = bio_token(&linker->in_flight, entry);
    if (UNLIKELY(place.op == OP_EMPTY_FLUSH && !parent))
        parent = find_flush_parent(linker, event);
    if (UNLIKELY(entry->flags & BLOCK_PREFLUSH))
        note_flush(linker, disk, entry, parent);
    if (parent)
        emit_parent(linker, event, disk, entry, parent);
    link_emit_block(linker, event, place, entry)->content = content_of(linker, event);
}

/* dm keeps the bio and only moves its start. */
static void link_trim(struct linker *linker, const struct event *event, struct disk_position place)
{
    struct entry *entry = in_flight_find_around(&linker->in_flight, place, SECTOR_BYTES);

    if (entry)
        in_flight_advance(&linker->in_flight, entry,
                          (uint32_t)(place.sector - entry->place.sector) * SECTOR_BYTES);

    struct block_event *block = link_emit_block(linker, event, place, entry);

    block->rest_sector = place.sector;
    if (entry)
        block->bytes = entry->bytes;
}

void link_split(struct linker *linker, const struct event *event)
{
    struct disk_position place = {event->block.sector, event->block.device, event->block.op};
    /* The tracepoint cuts the second sector to 32 bits, and the text formats give no size. */
    uint32_t front_sectors = (uint32_t)(event->block.rest_sector - place.sector);
    struct entry *rest = find_own(linker, event, place, ENTRY_QUEUED);
    struct entry *front = NULL;

    if (!front_sectors) {
        link_trim(linker, event, place);
        return;
    }
    if (rest && front_sectors < rest->bytes / SECTOR_BYTES) {
        in_flight_advance(&linker->in_flight, rest, front_sectors * SECTOR_BYTES);
        rest->is_rest = true;
        front = link_add(linker, event, place, ENTRY_QUEUED);
        front->bytes = front_sectors * SECTOR_BYTES;
        front->bio = bio_token(&linker->in_flight, front);
    }

    struct block_event *block = link_emit_block(linker, event, place, front);

    block->bytes = front_sectors * SECTOR_BYTES;
    block->rest_sector = place.sector + front_sectors;
    block->original = front ? rest->bio : 0;
}

void link_get_request(struct linker *linker, const struct event *event, struct disk *disk)
{
    struct disk_position place = place_of(&event->block);
    struct entry *entry = find_own(linker, event, place, ENTRY_QUEUED);

    disk->shows_requests = disk->shows_allocations = true;
    if (entry)
        entry_reach(entry, ENTRY_HAS_REQUEST);
    link_emit_block(linker, event, place, entry);
}

void link_merge(struct linker *linker, const struct event *event, struct disk *disk)
{
    struct disk_position place = place_of(&event->block);
    struct entry *entry = find_own(linker, event, place, ENTRY_QUEUED);

    disk->shows_requests = true;
    /* blktrace has one letter for the merge of a bio and that of a request. */
    if (!entry && event->kind == EVENT_BLOCK_BACK_MERGE &&
        (find_own(linker, event, place, ENTRY_HAS_REQUEST) ||
         find_own(linker, event, place, ENTRY_INSERTED))) {
        link_request_merge(linker, event);
        return;
    }
    if (entry)
        entry_reach(entry, ENTRY_MERGED);
    link_emit_block(linker, event, place, entry);
}

static uint64_t end_of(uint64_t sector, uint32_t bytes)
{
    return sector + bytes / SECTOR_BYTES;
}

bool link_bio_complete(struct linker *linker, const struct event *event, struct disk *disk)
{
    struct disk_position place = place_of(&event->block);
    struct entry *entry = link_match(linker, event, place, ENTRY_QUEUED, ENTRY_QUEUED);
    bool covers_several = entry && entry->bytes < event->block.bytes;

    if (event->kind == EVENT_BLOCK_COMPLETE &&
        (covers_several || place.op == OP_FLUSH || place.op == OP_PASSTHROUGH))
        return false;
    /* A few kernels trace the end of a bio as well as that of its request. */
    if (!entry && disk->shows_requests)
        return true;
    /* md splits with no event. The original keeps the last part, and completes last. */
    if (!entry) {
        struct disk_position within = {event->block.sector, place.device, event->block.op};

        entry = in_flight_find_around(&linker->in_flight, within, event->block.bytes);
    }

    bool is_piece =
        entry && entry->bytes &&
        end_of(event->block.sector, event->block.bytes) < end_of(entry->place.sector, entry->bytes);
    struct block_event *block = link_emit_block(linker, event, entry ? entry->place : place, entry);

    linker->out[-1].kind = EVENT_BLOCK_BIO_COMPLETE;
    if (!entry || is_piece) {
        block->original = block->bio;
        block->bio = UNKNOWN_TOKEN;
    } else {
        in_flight_remove(&linker->in_flight, entry);
    }
    return true;
}
