#include "import/join/lookahead.h"

enum {
    BUSY_EVENTS = 16,
    /* A post-flush may have to wait for one that is already under way. */
    FLUSHES_BEFORE_END = 2,
};

static bool is_completion(unsigned kind)
{
    return kind == EVENT_BLOCK_COMPLETE || kind == EVENT_BLOCK_BIO_COMPLETE;
}

/* How `later` changes the number of I/Os that await an event like `event`. */
static int change_by(const struct event *later, const struct event *event, enum event_kind start)
{
    bool ends = later->kind == event->kind ||
                (later->kind == EVENT_BLOCK_REQUEUE && start == EVENT_BLOCK_ISSUE) ||
                (is_completion(later->kind) && is_completion(event->kind));

    if (!ends && later->kind != start)
        return 0;
    if (!same_place(place_of(&later->block), place_of(&event->block)) ||
        (later->block.bytes != event->block.bytes && event->block.sector != NO_SECTOR))
        return 0;
    return ends ? -1 : 1;
}

unsigned lookahead_count_stranded(struct window *window, const struct event *event,
                                  enum event_kind start, unsigned open)
{
    int waiting = (int)open - 1;
    int fewest = waiting;
    unsigned uses = 0;
    uint64_t last_use = window->first;

    for (uint64_t position = window->first; position < window->end && fewest > 0; position++) {
        const struct event *later = window_at(window, position);
        int change = change_by(later, event, start);

        if (later->kind == EVENT_LOST)
            return (unsigned)fewest;
        if (!change)
            continue;
        waiting += change;
        fewest = MIN(fewest, waiting);
        last_use = position;
        uses++;
    }

    /*
     * A sector that stays busy never drains, which proves nothing. Several left over are then
     * more likely in flight than all lost, and so is one where a loss would have been marked.
     */
    bool stays_busy = uses >= BUSY_EVENTS && last_use - window->first > window_count(window) / 2;
    bool sees_the_end = window_count(window) < WINDOW_EVENTS / 2;

    if (stays_busy && (fewest > 1 || (window->marks_gaps && !sees_the_end)))
        return 0;
    return (unsigned)fewest;
}

bool lookahead_completes_again(struct window *window, const struct event *event)
{
    unsigned flushes = 0;

    for (uint64_t position = window->first; position < window->empty_until; position++) {
        const struct event *later = window_at(window, position);

        if (later->kind != EVENT_BLOCK_COMPLETE || later->block.device != event->block.device)
            continue;
        if (later->block.op == OP_WRITE && later->block.sector == event->block.sector)
            /* Sector 0 is also where an empty flush completes, right after its command. */
            return !later->block.bytes && (event->block.sector || !flushes);
        if (later->block.sector == NO_SECTOR && ++flushes > FLUSHES_BEFORE_END)
            break;
    }
    return false;
}
