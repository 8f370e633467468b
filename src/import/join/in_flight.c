#include "import/join/in_flight.h"

#include "base/memory.h"
#include "base/units.h"

/*
 * Freed entries are reused first, so those in flight stay at the start of the array. Searches that
 * no key serves look only there.
 */
enum {
    SEARCHED_ENTRIES = 4096,
    STALE_CANDIDATES = 16,
};

void in_flight_init(struct in_flight *in_flight)
{
    in_flight->entries = xcalloc(MAX_IN_FLIGHT, sizeof(*in_flight->entries));
}

void in_flight_free(struct in_flight *in_flight)
{
    free(in_flight->entries);
    map_free_with_values(&in_flight->disks);
}

struct disk *in_flight_add_disk(struct in_flight *in_flight, uint32_t number)
{
    struct disk *disk = map_get(&in_flight->disks, number);

    if (disk || in_flight->disks.count == MAX_IMPORTED_DEVICES)
        return disk;
    disk = xcalloc(1, sizeof(*disk));
    map_put(&in_flight->disks, number, disk);
    disk->number = number;
    return disk;
}

static void release(struct in_flight *in_flight, struct entry *entry)
{
    entry->stage = ENTRY_FREE;
    entry->next = in_flight->free;
    in_flight->free = entry;
    in_flight->live--;
}

static void withdraw(struct in_flight *in_flight, struct entry *entry)
{
    in_flight_unlink(in_flight, entry);
    if (UNLIKELY(entry->awaits_flush))
        in_flight_end_awaiting(map_get(&in_flight->disks, entry->place.device), entry);
}

void in_flight_remove(struct in_flight *in_flight, struct entry *entry)
{
    withdraw(in_flight, entry);
    for (struct entry *member = entry->first_member, *next; member; member = next) {
        next = member->next;
        release(in_flight, member);
    }
    release(in_flight, entry);
}

void in_flight_move(struct in_flight *in_flight, struct entry *entry, struct disk_position place)
{
    withdraw(in_flight, entry);
    entry->place = place;
    in_flight_link(in_flight, entry);
}

void in_flight_advance(struct in_flight *in_flight, struct entry *entry, uint32_t bytes)
{
    struct disk_position rest = entry->place;

    rest.sector += bytes / SECTOR_BYTES;
    entry->bytes -= MIN(bytes, entry->bytes);
    in_flight_move(in_flight, entry, rest);
}

void in_flight_join(struct in_flight *in_flight, struct entry *leader, struct entry *member)
{
    withdraw(in_flight, member);
    member->stage = ENTRY_MEMBER;
    member->next = member->first_member;
    *(leader->last_member ? &leader->last_member->next : &leader->first_member) = member;
    leader->last_member = member->last_member ? member->last_member : member;
    leader->bytes += member->bytes;
    member->first_member = member->last_member = NULL;
}

void in_flight_await_flush(struct disk *disk, struct entry *entry)
{
    if (!entry->awaits_flush)
        list_append(&disk->awaiting_flush, &entry->awaiting);
    entry->awaits_flush = true;
    entry->command = 0;
}

void in_flight_end_awaiting(struct disk *disk, struct entry *entry)
{
    if (entry->awaits_flush)
        list_remove(&disk->awaiting_flush, &entry->awaiting);
    entry->awaits_flush = false;
}

static bool lies_within(struct disk_position inner, uint32_t bytes, struct disk_position outer,
                        uint64_t sectors)
{
    uint64_t offset = inner.sector - outer.sector;

    return inner.device == outer.device && inner.op == outer.op && offset <= sectors &&
           bytes / SECTOR_BYTES <= sectors - offset;
}

struct entry *in_flight_find_around(struct in_flight *in_flight, struct disk_position place,
                                    uint32_t bytes)
{
    struct entry *end = in_flight->entries + MIN(in_flight->used, SEARCHED_ENTRIES);
    struct entry *newest = NULL;

    for (struct entry *entry = in_flight->entries; entry < end; entry++)
        if (entry->stage == ENTRY_QUEUED &&
            lies_within(place, bytes, entry->place, entry->bytes / SECTOR_BYTES) &&
            (!newest || entry->born_ns > newest->born_ns))
            newest = entry;
    return newest;
}

struct entry *in_flight_find_within(struct in_flight *in_flight, struct disk_position place,
                                    uint64_t sectors, unsigned stages)
{
    struct entry *end = in_flight->entries + MIN(in_flight->used, SEARCHED_ENTRIES);
    struct entry *first = NULL;

    for (struct entry *entry = in_flight->entries; entry < end; entry++)
        if ((stages & 1U << entry->stage) &&
            lies_within(entry->place, entry->bytes, place, sectors) &&
            (!first || entry->place.sector < first->place.sector))
            first = entry;
    return first;
}

struct entry *in_flight_find_stale(struct in_flight *in_flight)
{
    struct entry *oldest = NULL;

    for (unsigned seen = 0; seen < STALE_CANDIDATES || !oldest; seen++) {
        struct entry *entry = &in_flight->entries[in_flight->hand++ % in_flight->used];

        if (entry->stage > ENTRY_MEMBER && (!oldest || entry->born_ns < oldest->born_ns))
            oldest = entry;
    }
    return oldest;
}
