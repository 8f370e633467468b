/* Chooses among several I/Os on one sector, and gives up those whose end is lost. */
#include "import/join/link.h"

#include "import/join/lookahead.h"

enum {
    MAX_TWINS = 1024
};

void link_emit_link(struct linker *linker, const struct event *at, enum event_kind kind,
                    uint32_t subject, uint32_t link)
{
    struct links_event *links = &linker->out[-1].links;
    size_t used = 0;

    if (!link)
        return;
    if (linker->out[-1].kind != kind || links->subject != subject ||
        links->links[LINKS_PER_EVENT - 1]) {
        struct event event = {at->time_ns, at->thread, kind, .cpu = at->cpu};

        links = &link_emit(linker, &event)->links;
        links->subject = subject;
    }
    while (links->links[used])
        used++;
    links->links[used] = link;
}

static void emit_given_up(struct linker *linker, const struct event *at, uint32_t request,
                          uint32_t bio)
{
    struct event event = {at->time_ns, .kind = EVENT_BLOCK_GIVEN_UP, .cpu = at->cpu};

    event.block.request = request;
    event.block.bio = bio;
    if (request || bio)
        link_emit(linker, &event);
}

void link_give_up(struct linker *linker, const struct event *at, struct entry *entry)
{
    emit_given_up(linker, at, entry->request, entry->bio);
    for (struct entry *member = entry->first_member; member; member = member->next)
        emit_given_up(linker, at, 0, member->bio);
    if (entry->place.op == OP_FLUSH)
        link_flush_ended(map_get(&linker->in_flight.disks, entry->place.device), entry);
    in_flight_remove(&linker->in_flight, entry);
}

/* An I/O from before a gap may have ended in it: it must not take a newcomer's events. */
void link_retire_twins(struct linker *linker, const struct event *event, struct disk_position place)
{
    struct entry *next;
    unsigned twins = 0;

    for (struct entry *entry = *in_flight_bucket(&linker->in_flight, place); entry; entry = next) {
        next = entry->next;
        if (!same_place(entry->place, place))
            continue;
        if (linker->after_gap && entry->born_ns <= linker->gap_end_ns &&
            event->time_ns >= linker->gap_end_ns && entry->born_ns < event->time_ns) {
            link_give_up(linker, event, entry);
        } else if (++twins >= MAX_TWINS) {
            link_give_up(linker, event, entry);
            linker->crowded_out++;
        }
    }
}

static unsigned rank_of(const struct entry *entry, const struct event *event)
{
    return entry->doubted ? 1 : 2 * entry->stage + (entry->bytes == event->block.bytes);
}

static enum event_kind kind_that_leads_to(enum entry_stage stage)
{
    switch (stage) {
    case ENTRY_QUEUED:
        return EVENT_BLOCK_QUEUE;
    case ENTRY_HAS_REQUEST:
        return EVENT_BLOCK_GET_REQUEST;
    case ENTRY_INSERTED:
        return EVENT_BLOCK_INSERT;
    case ENTRY_ISSUED:
        return EVENT_BLOCK_ISSUE;
    default:
        return EVENT_NONE;
    }
}

/* `twins` are newest first. The oldest that is not stranded is meant. */
static struct entry *choose_twin(struct linker *linker, const struct event *event,
                                 struct entry **twins, unsigned count)
{
    struct entry *oldest = twins[count - 1];
    enum event_kind start = kind_that_leads_to(oldest->stage);
    bool ends = event->kind == EVENT_BLOCK_COMPLETE || event->kind == EVENT_BLOCK_BIO_COMPLETE;

    if (oldest->in_order || start == EVENT_NONE)
        return oldest;

    unsigned alive = count - lookahead_count_stranded(linker->window, event, start, count);

    for (unsigned i = 0; i < count; i++) {
        if (i < alive)
            twins[i]->in_order = true;
        else if (ends)
            link_give_up(linker, event, twins[i]);
        else /* It may have skipped this step, or been merged. */
            twins[i]->doubted = true;
    }
    return twins[alive - 1];
}

struct entry *link_choose(struct linker *linker, const struct event *event,
                          struct disk_position place, enum entry_stage earliest,
                          enum entry_stage latest)
{
    struct entry *twins[MAX_TWINS];
    unsigned count = 0;
    unsigned best = 0;

    in_flight_for_each(entry, &linker->in_flight, place)
    {
        unsigned rank = rank_of(entry, event);

        if (entry->stage < earliest || entry->stage > latest || rank < best)
            continue;
        if (rank > best)
            count = 0;
        best = rank;
        if (count < MAX_TWINS)
            twins[count++] = entry;
    }
    if (count < 2)
        return count ? twins[0] : NULL;
    return choose_twin(linker, event, twins, count);
}
