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

void ledger_init(struct ledger *ledger)
{
    ledger->entries = xcalloc(LEDGER_ENTRIES, sizeof(*ledger->entries));
}

void ledger_free(struct ledger *ledger)
{
    free(ledger->entries);
    map_free_with_values(&ledger->disks);
}

struct disk *ledger_add_disk(struct ledger *ledger, uint32_t number)
{
    struct disk *disk = map_get(&ledger->disks, number);

    if (disk || ledger->disks.count == MAX_IMPORTED_DEVICES)
        return disk;
    disk = xcalloc(1, sizeof(*disk));
    map_put(&ledger->disks, number, disk);
    disk->number = number;
    return disk;
}

static void release(struct ledger *ledger, struct entry *entry)
{
    entry->stage = ENTRY_FREE;
    entry->next = ledger->free;
    ledger->free = entry;
    ledger->live--;
}

static void withdraw(struct ledger *ledger, struct entry *entry)
{
    ledger_unlink(ledger, entry);
    if (UNLIKELY(entry->awaits_flush))
        ledger_end_awaiting(map_get(&ledger->disks, entry->place.device), entry);
}

void ledger_remove(struct ledger *ledger, struct entry *entry)
{
    withdraw(ledger, entry);
    for (struct entry *member = entry->first_member, *next; member; member = next) {
        next = member->next;
        release(ledger, member);
    }
    release(ledger, entry);
}

void ledger_move(struct ledger *ledger, struct entry *entry, struct disk_position place)
{
    withdraw(ledger, entry);
    entry->place = place;
    ledger_link(ledger, entry);
}

void ledger_advance(struct ledger *ledger, struct entry *entry, uint32_t bytes)
{
    struct disk_position rest = entry->place;

    rest.sector += bytes / SECTOR_BYTES;
    entry->bytes -= MIN(bytes, entry->bytes);
    ledger_move(ledger, entry, rest);
}

void ledger_join(struct ledger *ledger, struct entry *leader, struct entry *member)
{
    withdraw(ledger, member);
    member->stage = ENTRY_MEMBER;
    member->next = member->first_member;
    *(leader->last_member ? &leader->last_member->next : &leader->first_member) = member;
    leader->last_member = member->last_member ? member->last_member : member;
    leader->bytes += member->bytes;
    member->first_member = member->last_member = NULL;
}

void ledger_await_flush(struct disk *disk, struct entry *entry)
{
    if (!entry->awaits_flush)
        list_append(&disk->awaiting_flush, &entry->awaiting);
    entry->awaits_flush = true;
    entry->command = 0;
}

void ledger_end_awaiting(struct disk *disk, struct entry *entry)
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

struct entry *ledger_find_around(struct ledger *ledger, struct disk_position place, uint32_t bytes)
{
    struct entry *end = ledger->entries + MIN(ledger->used, SEARCHED_ENTRIES);
    struct entry *newest = NULL;

    for (struct entry *entry = ledger->entries; entry < end; entry++)
        if (entry->stage == ENTRY_QUEUED &&
            lies_within(place, bytes, entry->place, entry->bytes / SECTOR_BYTES) &&
            (!newest || entry->born_ns > newest->born_ns))
            newest = entry;
    return newest;
}

struct entry *ledger_find_within(struct ledger *ledger, struct disk_position place,
                                 uint64_t sectors, unsigned stages)
{
    struct entry *end = ledger->entries + MIN(ledger->used, SEARCHED_ENTRIES);
    struct entry *first = NULL;

    for (struct entry *entry = ledger->entries; entry < end; entry++)
        if ((stages & 1U << entry->stage) &&
            lies_within(entry->place, entry->bytes, place, sectors) &&
            (!first || entry->place.sector < first->place.sector))
            first = entry;
    return first;
}

struct entry *ledger_find_stale(struct ledger *ledger)
{
    struct entry *oldest = NULL;

    for (unsigned seen = 0; seen < STALE_CANDIDATES || !oldest; seen++) {
        struct entry *entry = &ledger->entries[ledger->hand++ % ledger->used];

        if (entry->stage > ENTRY_MEMBER && (!oldest || entry->born_ns < oldest->born_ns))
            oldest = entry;
    }
    return oldest;
}
