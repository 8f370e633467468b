#include "model/evidence/load_log.h"

#include "base/memory.h"
#include "base/units.h"

/* An owner is remembered for this long after the last open call that could ask about it began. */
#define IDLE_NS (5 * NS_PER_S)

/* Past these, an owner's older readings are merged. Totals stay exact; their moments blur. */
enum {
    READINGS_PER_LOG = 1 << 17,
    MOST_READINGS = 1024,
    FEWEST_READINGS = 32,
    MOST_LEAD_IOS = 8,
};

/* After this much of a new way of writing, the old one is forgotten. */
#define MOST_LEAD_BYTES (4 * MIB)

enum {
    MAX_SPARES = 8
};

/* The totals at the end of the span, within which all that it adds to the one before was done. */
struct reading {
    struct span span;
    struct load totals;
};

struct owner_log {
    struct owner_load owner; /* with the totals so far */
    struct load before;      /* the totals before the first reading */
    struct load visited;     /* at the last load_log_visit_new() */
    uint64_t last_ns;
    uint64_t path_ns;
    uint64_t path_bytes; /* of that file, less what has since gone to none */
    uint64_t lead_bytes; /* of the owner's way of writing over the others */
    unsigned lead_ios;   /* of its priority, likewise */
    DEQUE(struct reading) readings;
    struct list_node recency;
};

static uint64_t key_of(const struct process *process)
{
    return (uintptr_t)process;
}

static struct owner_log *owner_at(const struct list_node *node)
{
    return list_item(node, struct owner_log, recency);
}

static void free_spare(struct load_log *log)
{
    struct owner_log *spare = owner_at(log->spares.first);

    list_remove(&log->spares, &spare->recency);
    deque_free(&spare->readings);
    free(spare);
}

static struct owner_log *new_owner(struct load_log *log, const struct process *process)
{
    struct owner_log *owner = owner_at(log->spares.last);

    if (owner)
        list_remove(&log->spares, &owner->recency);
    else
        owner = xcalloc(1, sizeof(*owner));
    *owner = (struct owner_log){
        .owner.process = process,
        .readings = {owner->readings.items, .capacity = owner->readings.capacity}};
    return owner;
}

static void forget_oldest(struct load_log *log)
{
    struct owner_log *oldest = owner_at(log->by_recency.first);

    list_remove(&log->by_recency, &oldest->recency);
    map_remove(&log->owners, key_of(oldest->owner.process));
    list_append(&log->spares, &oldest->recency);
    if (log->spares.count > MAX_SPARES)
        free_spare(log);
}

static void forget_idle(struct load_log *log, uint64_t horizon_ns)
{
    while (log->by_recency.first && owner_at(log->by_recency.first)->last_ns + IDLE_NS < horizon_ns)
        forget_oldest(log);
}

static struct owner_log *make_latest(struct load_log *log, const struct process *process,
                                     uint64_t horizon_ns)
{
    struct owner_log *owner = owner_at(log->by_recency.last);

    if (owner && owner->owner.process == process)
        return owner;
    forget_idle(log, horizon_ns);
    owner = map_get(&log->owners, key_of(process));
    if (owner) {
        list_remove(&log->by_recency, &owner->recency);
    } else {
        owner = new_owner(log, process);
        map_put(&log->owners, key_of(process), owner);
    }
    list_append(&log->by_recency, &owner->recency);
    return owner;
}

/* The newest quarter stays, and the rest become at most twice as many, evenly spread. */
static void merge_readings(struct owner_log *owner)
{
    struct reading *readings = &deque_at(&owner->readings, 0);
    size_t count = deque_size(&owner->readings);
    size_t older = count - count / 4;
    uint64_t step_ns = (readings[older].span.to_ns - readings[0].span.from_ns) / (count / 4) + 1;
    size_t last = 0;

    for (size_t i = 1; i < count; i++) {
        if (i < older && readings[i].span.to_ns - readings[last].span.from_ns < step_ns)
            readings[i].span.from_ns = readings[last].span.from_ns;
        else
            last++;
        readings[last] = readings[i];
    }
    owner->readings.count = owner->readings.first + last + 1;
}

/* A majority vote, so that a stray write of another kind does not change the advice. */
static void note_way_of_writing(struct owner_log *log, const struct owner_load *done)
{
    uint64_t bytes = done->load.write_bytes + done->load.flushes;

    if (done->buffered == log->owner.buffered && done->by_journal == log->owner.by_journal) {
        log->lead_bytes = MIN(log->lead_bytes + bytes, MOST_LEAD_BYTES);
    } else if (bytes <= log->lead_bytes) {
        log->lead_bytes -= bytes;
    } else {
        log->lead_bytes = MIN(bytes - log->lead_bytes, MOST_LEAD_BYTES);
        log->owner.buffered = done->buffered;
        log->owner.by_journal = done->by_journal;
    }
}

/* One page of a file must not lend its name to the journal's writes that follow. */
static void note_path(struct owner_log *log, const struct owner_load *done, uint64_t now_ns)
{
    uint64_t bytes = done->load.read_bytes + done->load.write_bytes;

    if (!done->path && bytes <= log->path_bytes && log->path_ns + IDLE_NS >= now_ns) {
        log->path_bytes -= bytes;
        return;
    }
    if (done->path != log->owner.path)
        log->path_bytes = 0;
    log->path_bytes = MIN(log->path_bytes + bytes, MOST_LEAD_BYTES);
    log->owner.path = done->path;
    log->path_ns = now_ns;
}

static void note_priority(struct owner_log *log, uint8_t priority)
{
    if (priority == log->owner.priority)
        log->lead_ios = MIN(log->lead_ios + 1, MOST_LEAD_IOS);
    else if (log->lead_ios)
        log->lead_ios--;
    else
        log->owner.priority = priority;
}

void load_log_add(struct load_log *log, const struct owner_load *done, uint64_t now_ns,
                  uint64_t horizon_ns)
{
    struct owner_log *owner = make_latest(log, done->process, horizon_ns);
    size_t count;

    owner->last_ns = now_ns;
    note_path(owner, done, now_ns);
    if (!done->load.flushes)
        note_priority(owner, done->priority);
    note_way_of_writing(owner, done);
    while ((count = deque_size(&owner->readings)) &&
           deque_at(&owner->readings, 0).span.to_ns <= horizon_ns) {
        owner->before = deque_at(&owner->readings, 0).totals;
        deque_drop_first(&owner->readings);
    }
    if (count >= MOST_READINGS ||
        (count >= FEWEST_READINGS && count * log->owners.count > READINGS_PER_LOG))
        merge_readings(owner);
    load_add(&owner->owner.load, &done->load);
    deque_push(&owner->readings, (struct reading){{now_ns, now_ns}, owner->owner.load});
}

static struct load part_of(struct load load, double share)
{
    return (struct load){(uint64_t)(share * (double)load.ios),
                         (uint64_t)(share * (double)load.flushes),
                         (uint64_t)(share * (double)load.read_bytes),
                         (uint64_t)(share * (double)load.write_bytes),
                         (uint64_t)(share * (double)load.discard_bytes),
                         (uint64_t)(share * (double)load.busy_ns)};
}

static struct load totals_at(const struct owner_log *owner, uint64_t time_ns)
{
    size_t next = 0;

    if (time_ns >= owner->last_ns)
        return owner->owner.load;
    for (size_t high = deque_size(&owner->readings) - 1; next < high;) {
        size_t middle = (next + high) / 2;

        if (deque_at(&owner->readings, middle).span.to_ns <= time_ns)
            next = middle + 1;
        else
            high = middle;
    }

    const struct reading *reading = &deque_at(&owner->readings, next);
    struct load totals = next ? reading[-1].totals : owner->before;

    if (time_ns > reading->span.from_ns) {
        double share = (double)(time_ns - reading->span.from_ns) / (double)span_ns(reading->span);
        struct load part = part_of(load_less(&reading->totals, &totals), share);

        load_add(&totals, &part);
    }
    return totals;
}

void load_log_visit(const struct load_log *log, struct span span, uint64_t active_from_ns,
                    load_visitor *visit, void *context)
{
    for (const struct owner_log *owner = owner_at(log->by_recency.last);
         owner && owner->last_ns >= active_from_ns; owner = owner_at(owner->recency.previous)) {
        struct load before = totals_at(owner, span.from_ns);
        struct load after = totals_at(owner, span.to_ns);
        struct owner_load done = owner->owner;

        done.load = load_less(&after, &before);
        visit(context, &done);
    }
}

void load_log_visit_totals(const struct load_log *log, load_visitor *visit, void *context)
{
    list_for_each (owner, &log->by_recency, struct owner_log, recency)
        visit(context, &owner->owner);
}

void load_log_visit_new(struct load_log *log, uint64_t horizon_ns, load_visitor *visit,
                        void *context)
{
    forget_idle(log, horizon_ns);
    for (struct owner_log *owner = owner_at(log->by_recency.last);
         owner && owner->visited.ios != owner->owner.load.ios;
         owner = owner_at(owner->recency.previous)) {
        struct owner_load done = owner->owner;

        done.load = load_less(&owner->owner.load, &owner->visited);
        owner->visited = owner->owner.load;
        visit(context, &done);
    }
}

void load_log_free(struct load_log *log)
{
    while (log->by_recency.first)
        forget_oldest(log);
    while (log->spares.first)
        free_spare(log);
    map_free(&log->owners);
}
