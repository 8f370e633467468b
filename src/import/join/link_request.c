/*
 * Links the events that are about a request. No format says which bios a request carries, so it
 * gathers those that fill its range, whenever an event shows that it has grown.
 */
#include "base/units.h"
#include "import/join/link.h"
#include "import/join/lookahead.h"

#define STAGE(name) (1U << ENTRY_##name)

static struct entry *find_adjacent(struct linker *linker, struct disk_position place, uint32_t room)
{
    struct entry *found = NULL;

    in_flight_for_each(entry, &linker->in_flight,
                       place) if (entry->stage >= ENTRY_QUEUED && entry->stage < ENTRY_ISSUED &&
                                  entry->bytes && entry->bytes <= room &&
                                  (!found || entry->stage == ENTRY_MERGED ||
                                   found->stage != ENTRY_MERGED)) found = entry;
    return found;
}

/* For a request whose start is not in the trace, and for discards, which merge over any distance.
 */
static struct entry *find_scattered(struct linker *linker, const struct disk *disk,
                                    struct disk_position place, uint32_t room)
{
    unsigned stages = STAGE(MERGED) | (disk->shows_issues ? 0 : STAGE(INSERTED));
    struct entry *entry;

    if (!disk->shows_bios && disk->shows_issues)
        return NULL;
    entry = in_flight_find_within(&linker->in_flight, place, room / SECTOR_BYTES, stages);
    if (!entry && place.op == OP_DISCARD && disk->shows_allocations)
        entry = in_flight_find_within(&linker->in_flight,
                                      (struct disk_position){0, place.device, place.op}, NO_SECTOR,
                                      STAGE(QUEUED));
    return entry && entry->bytes && entry->bytes <= room ? entry : NULL;
}

static void absorb(struct linker *linker, const struct event *event, struct entry *leader,
                   struct entry *member)
{
    if (leader->request && member->request) {
        struct event absorbed = {event->time_ns, .kind = EVENT_BLOCK_ABSORBED, .cpu = event->cpu};

        absorbed.block.request = leader->request;
        if (leader->born_ns <= member->born_ns)
            absorbed.block.request = member->request;
        else
            leader->request = member->request;
        link_emit(linker, &absorbed);
    } else if (member->request) {
        leader->request = member->request;
    }
    in_flight_join(&linker->in_flight, leader, member);
}

static void gather(struct linker *linker, const struct event *event, struct entry *leader)
{
    const struct disk *disk = linker->in_flight.last_disk;
    enum entry_stage stage = leader->stage;

    /* At this stage the searches below cannot find the leader itself. */
    leader->stage = ENTRY_ISSUED;
    while (leader->bytes < event->block.bytes) {
        struct disk_position next = leader->place;
        uint32_t room = event->block.bytes - leader->bytes;

        next.sector += leader->bytes / SECTOR_BYTES;

        struct entry *member = leader->bytes ? find_adjacent(linker, next, room) : NULL;

        if (!member)
            member = find_scattered(linker, disk, next, room);
        if (!member)
            break;
        if (member->place.op != OP_DISCARD)
            leader->bytes += (uint32_t)(member->place.sector - next.sector) * SECTOR_BYTES;
        absorb(linker, event, leader, member);
    }
    leader->stage = stage;
}

/* Makes `entry`, or a new one, stand for the event's whole range. */
static struct entry *reshape(struct linker *linker, const struct event *event,
                             struct disk_position place, struct entry *entry)
{
    /* A split that is not in the trace. The bio ends with its last part, so it goes with that. */
    if (entry && entry->bytes > event->block.bytes && !entry->request && !entry->first_member &&
        place.sector != NO_SECTOR) {
        in_flight_advance(&linker->in_flight, entry, event->block.bytes);
        entry_reach(entry, ENTRY_QUEUED);
        entry = NULL;
    }
    if (!entry) {
        entry = link_add(linker, event, place, ENTRY_HAS_REQUEST);
        entry->bytes = 0;
    }
    if (place.sector != NO_SECTOR)
        gather(linker, event, entry);
    entry->bytes = event->block.bytes;
    return entry;
}

static inline struct entry *claim(struct linker *linker, const struct event *event,
                                  struct disk_position place, struct entry *entry,
                                  enum entry_stage stage)
{
    if (UNLIKELY(!entry || entry->bytes != event->block.bytes))
        entry = reshape(linker, event, place, entry);
    if (!entry->request)
        entry->request = request_token(&linker->in_flight, entry);
    entry_reach(entry, stage);
    return entry;
}

static void emit_members(struct linker *linker, const struct event *event,
                         const struct entry *entry)
{
    for (const struct entry *member = entry->first_member; member; member = member->next)
        link_emit_link(linker, event, EVENT_BLOCK_MEMBERS, entry->request, member->bio);
}

/* An empty flush is never issued, so a write of no bytes that is must be the command. */
static inline struct disk_position place_of_issued(const struct block_event *block)
{
    struct disk_position place = place_of(block);

    if (UNLIKELY(place.op == OP_EMPTY_FLUSH))
        place.op = OP_FLUSH;
    return place;
}

void link_insert(struct linker *linker, const struct event *event, struct disk *disk)
{
    struct disk_position place = place_of(&event->block);
    struct entry *entry = link_match(linker, event, place, ENTRY_QUEUED, ENTRY_HAS_REQUEST);

    disk->shows_requests = true;
    if (UNLIKELY(!entry))
        entry = link_match(linker, event, place, ENTRY_REQUEUED, ENTRY_REQUEUED);
    entry = claim(linker, event, place, entry, ENTRY_INSERTED);
    link_emit_block(linker, event, place, entry)->request = entry->request;
}

void link_issue(struct linker *linker, const struct event *event, struct disk *disk)
{
    struct disk_position place = place_of_issued(&event->block);
    struct entry *entry = link_match(linker, event, place, ENTRY_QUEUED, ENTRY_REQUEUED);

    disk->shows_requests = disk->shows_issues = true;
    entry = claim(linker, event, place, entry, ENTRY_ISSUED);
    if (UNLIKELY(entry->awaits_flush))
        in_flight_end_awaiting(disk, entry);
    if (UNLIKELY(place.op == OP_FLUSH))
        link_flush_issued(linker, event, disk, entry);
    emit_members(linker, event, entry);
    link_emit_block(linker, event, place, entry)->request = entry->request;
}

void link_requeue(struct linker *linker, const struct event *event)
{
    struct disk_position place = place_of_issued(&event->block);
    struct entry *entry = link_match(linker, event, place, ENTRY_QUEUED, ENTRY_ISSUED);

    entry = claim(linker, event, place, entry, ENTRY_REQUEUED);
    link_emit_block(linker, event, place, entry)->request = entry->request;
}

void link_request_merge(struct linker *linker, const struct event *event)
{
    struct disk_position place = place_of(&event->block);
    struct entry *entry = link_match(linker, event, place, ENTRY_QUEUED, ENTRY_REQUEUED);

    entry = claim(linker, event, place, entry, ENTRY_MERGED);
    link_emit_block(linker, event, place, entry)->request = entry->request;
    linker->out[-1].kind = EVENT_BLOCK_REQUEST_MERGE;
    entry->request = 0;
}

static bool completes_again(struct linker *linker, const struct event *event,
                            const struct entry *entry)
{
    /* On a device without FUA, the block layer drops the flag and flushes afterwards. */
    if (entry->flags & ~event->block.flags & BLOCK_FUA)
        return true;
    if (!(entry->flags & BLOCK_PREFLUSH) && (entry->bio || !(event->block.flags & BLOCK_SYNC)))
        return false;
    return lookahead_completes_again(linker->window, event);
}

static void end_request(struct linker *linker, const struct event *event, struct disk *disk,
                        struct entry *entry, struct block_event *emitted)
{
    if (UNLIKELY(event->block.bytes < entry->bytes && entry->place.sector != NO_SECTOR)) {
        emitted->flags |= BLOCK_MORE;
        in_flight_advance(&linker->in_flight, entry, event->block.bytes);
    } else if (event->block.op == OP_WRITE && event->block.bytes && !event->block.error &&
               completes_again(linker, event, entry)) {
        emitted->flags |= BLOCK_MORE;
        entry->bytes = 0;
        entry_reach(entry, ENTRY_DATA_DONE);
        in_flight_await_flush(disk, entry);
    } else {
        if (UNLIKELY(entry->place.op == OP_FLUSH))
            link_flush_ended(disk, entry);
        in_flight_remove(&linker->in_flight, entry);
    }
}

void link_complete(struct linker *linker, const struct event *event, struct disk *disk)
{
    struct disk_position place = place_of(&event->block);
    enum entry_stage latest = ENTRY_ISSUED;

    if (UNLIKELY(place.op == OP_EMPTY_FLUSH)) {
        place = link_place_of_empty(linker, event, disk);
        latest = ENTRY_DATA_DONE;
    }

    struct entry *entry = link_match(linker, event, place, ENTRY_QUEUED, latest);
    bool names_bios = !entry || entry->stage < ENTRY_ISSUED || !event->block.bytes;

    disk->shows_flush_commands |= place.op == OP_FLUSH;
    /* Old kernels do not trace the command, so only the bio can show how long a flush took. */
    if (UNLIKELY(place.op == OP_EMPTY_FLUSH) && !disk->shows_flush_commands && entry &&
        entry->bio) {
        link_emit_block(linker, event, place, entry);
        linker->out[-1].kind = EVENT_BLOCK_BIO_COMPLETE;
        in_flight_remove(&linker->in_flight, entry);
        return;
    }
    /* The trace has no issue for it, so this is the first sight of its whole range. */
    if (UNLIKELY(!entry || (entry->stage < ENTRY_ISSUED && entry->bytes <= event->block.bytes))) {
        entry = claim(linker, event, place, entry, ENTRY_ISSUED);
        emit_members(linker, event, entry);
    } else if (UNLIKELY(!entry->request)) {
        entry->request = request_token(&linker->in_flight, entry);
    }

    struct block_event *block = link_emit_block(linker, event, place, names_bios ? entry : NULL);

    block->request = entry->request;
    end_request(linker, event, disk, entry, block);
}
