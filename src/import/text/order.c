#include "import/text/order.h"

#include <xxhash.h>

enum {
    CLOCKS_PER_LINE = 3,
    DISORDERED_LINES = 32, /* those of different CPUs may be a little out of order */
};

static uint64_t hash_text(struct scan text)
{
    return XXH3_64bits(text.next, scan_size(text));
}

/* What a log or grep has put before the line is no part of it. */
static struct line_mark mark_of(const struct event_line *line)
{
    const struct blkparse_line *blkparse = &line->blkparse;
    const struct tracepoint *tracepoint = &line->tracepoint;
    struct scan text = line->is_blkparse ? blkparse->rest : tracepoint->text;
    uint64_t start[] = {
        event_line_ns(line),
        event_line_cpu(line),
        line->is_blkparse ? (uint64_t)blkparse->device << 32 | blkparse->number
                          : hash_text(tracepoint->name),
        hash_text(text),
    };

    return (struct line_mark){XXH3_64bits(start, sizeof(start)), event_line_ns(line)};
}

static void clock_keys(const struct line_order *order, const struct event_line *line,
                       uint64_t keys[CLOCKS_PER_LINE])
{
    struct scan rest = line->is_blkparse ? line->blkparse.rest : line->tracepoint.text;
    uint32_t device = line->is_blkparse ? line->blkparse.device : 0;

    if (!line->is_blkparse)
        scan_device(&rest, &device);
    keys[0] = event_line_cpu(line);
    keys[1] = 1ULL << 32 | device;
    keys[2] = hash_text(line->is_blkparse ? scan_word(&rest) : line->tracepoint.name);
    for (unsigned i = 0; i < CLOCKS_PER_LINE; i++)
        keys[i] = (keys[i] + (order->part << 33) + 1) * 0x9e3779b97f4a7c15ULL;
}

static size_t clock_slot(uint64_t key)
{
    return (key >> 32) % CLOCK_SLOTS;
}

/*
 * The lines of one recording may come CPU by CPU, device by device or kind by kind, and then belong
 * among each other. Only what goes back in all three respects is from another.
 */
static bool starts_over(const struct line_order *order, const struct event_line *line)
{
    uint64_t time_ns = event_line_ns(line);
    bool is_exact = line->is_blkparse || time_ns == order->first.time_ns;
    uint64_t keys[CLOCKS_PER_LINE];

    clock_keys(order, line, keys);
    for (unsigned i = 0; i < CLOCKS_PER_LINE; i++) {
        const struct line_mark *clock = &order->clocks[clock_slot(keys[i])];

        if (clock->key != keys[i] || clock->time_ns <= time_ns + (is_exact ? 0 : MAX_LATENESS_NS))
            return false;
    }
    return true;
}

/* How many lines ago the same text came, or zero. */
static uint64_t find_recent(const struct line_order *order, struct line_mark mark)
{
    for (uint64_t age = 1; age <= MIN(order->lines, RECENT_LINES); age++) {
        const struct line_mark *earlier = &order->recent[(order->lines - age) % RECENT_LINES];

        if (earlier->key == mark.key)
            return age;
        if (earlier->time_ns < mark.time_ns && age > DISORDERED_LINES)
            break;
    }
    return 0;
}

/*
 * Several empty requests end together with the flush that served them, in lines that are alike. So
 * are a thread's quick calls, where only their entries are traced.
 */
static bool may_come_twice(const struct event_line *line)
{
    const struct tracepoint *tracepoint = &line->tracepoint;

    if (line->is_blkparse)
        return !line->blkparse.number;

    struct scan text = tracepoint->text;
    bool is_empty = scan_has(text, " + 0 ") || scan_has(text, "nr_sector=0 ") ||
                    scan_has(text, "nr_sector=0x0 ") ||
                    (scan_has(text, "rwbs: ") && !scan_has(text, "nr_sector: "));

    return tracepoint->time_has_no_unit || (is_empty && scan_has(tracepoint->name, "_complete")) ||
           !scan_size(tracepoint->name) || scan_has(tracepoint->name, "sys_");
}

enum line_place line_order_place(struct line_order *order, const struct event_line *line)
{
    uint64_t time_ns = event_line_ns(line);
    bool was_in_repeat = order->in_repeat;

    order->in_repeat = false;
    if (!order->lines || time_ns > order->latest_ns)
        return LINE_FOLLOWS;

    struct line_mark mark = mark_of(line);
    uint64_t age = find_recent(order, mark);
    bool goes_back = time_ns < order->latest_ns;
    bool is_replay = goes_back && mark.key == order->first.key;
    bool all_are_doubled = (order->repeats + 1) * 2 > order->lines;

    if (!order->is_shuffled && (is_replay || (goes_back && !age && starts_over(order, line)))) {
        order->part++;
        order->lines = 0;
        return LINE_STARTS_OVER;
    }
    if (!age)
        return LINE_FOLLOWS;
    /* A busy thread does the same again within a tick of the clock, but not twice in a row. */
    order->in_repeat = goes_back || (was_in_repeat && age > 1);
    if (!order->in_repeat && !was_in_repeat && !(line->is_blkparse && line->blkparse.number) &&
        (age > 1 || (may_come_twice(line) && !all_are_doubled)))
        return LINE_FOLLOWS;
    order->repeats++;
    return LINE_REPEATS;
}

void line_order_take(struct line_order *order, const struct event_line *line)
{
    struct line_mark mark = mark_of(line);
    uint64_t keys[CLOCKS_PER_LINE];

    if (!order->lines)
        order->first = mark;
    order->latest_ns = order->lines ? MAX(order->latest_ns, mark.time_ns) : mark.time_ns;
    order->recent[order->lines++ % RECENT_LINES] = mark;
    clock_keys(order, line, keys);
    for (unsigned i = 0; i < CLOCKS_PER_LINE; i++)
        order->clocks[clock_slot(keys[i])] = (struct line_mark){keys[i], mark.time_ns};
}
