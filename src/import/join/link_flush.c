/* Links cache flushes, which have no sector, to the bios that wait for them. */
#include "import/join/link.h"

void link_flush_issued(struct linker *linker, const struct event *event, struct disk *disk,
                       const struct entry *command)
{
    disk->shows_flush_commands = true;
    disk->flushes_are_writes = event->block.op == OP_WRITE;
    list_for_each (entry, &disk->awaiting_flush, struct entry, awaiting) {
        bool awaits_tag = entry->stage == ENTRY_QUEUED && disk->shows_allocations;

        if (awaits_tag || (entry->command && entry->command != command->request))
            continue;
        entry->command = command->request;
        link_emit_link(linker, event, EVENT_BLOCK_MEMBERS, command->request, entry->bio);
    }
}

/*
 * An empty flush stays in line for one more command, in case this one was another hardware
 * queue's, or had been formed before the bio arrived.
 */
static void leave_command(struct disk *disk, struct entry *entry)
{
    bool is_empty = entry->place.op == OP_EMPTY_FLUSH;
    bool first_time = entry->stage != ENTRY_FLUSHED;

    entry->command = 0;
    if (is_empty)
        entry_reach(entry, first_time ? ENTRY_FLUSHED : ENTRY_FLUSHED_TWICE);
    if (!is_empty || !first_time)
        in_flight_end_awaiting(disk, entry);
}

void link_flush_ended(struct disk *disk, const struct entry *command)
{
    for (struct list_node *node = disk->awaiting_flush.first, *next; node; node = next) {
        struct entry *entry = CONTAINER_OF(node, struct entry, awaiting);

        next = node->next;
        if (entry->command == command->request)
            leave_command(disk, entry);
    }
}

static bool has_entry(struct linker *linker, struct disk_position place, enum entry_stage stage)
{
    in_flight_for_each(entry, &linker->in_flight, place) if (entry->stage == stage) return true;
    return false;
}

struct disk_position link_place_of_empty(struct linker *linker, const struct event *event,
                                         const struct disk *disk)
{
    struct disk_position data = {event->block.sector, disk->number, OP_WRITE};
    struct disk_position empty = {NO_SECTOR, disk->number, OP_EMPTY_FLUSH};
    struct disk_position command = {NO_SECTOR, disk->number, OP_FLUSH};

    if (event->block.sector == NO_SECTOR && has_entry(linker, command, ENTRY_ISSUED))
        return command;
    if (has_entry(linker, empty, ENTRY_FLUSHED) && !data.sector)
        return empty;
    if (disk->flushes_are_writes && !data.sector && has_entry(linker, command, ENTRY_ISSUED))
        return command;
    return has_entry(linker, data, ENTRY_DATA_DONE) ? data : empty;
}
