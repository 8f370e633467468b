#include "watch/fact_pool.h"

#include <xxhash.h>

#include "base/units.h"

#define FIRST_KEPT_NS (10 * NS_PER_MS)
#define LAST_KEPT_NS (10 * NS_PER_S)

enum {
    FOLDED_PERIODS = 32,
    MAX_WAITING_STACKS = 1024, /* one waits until its sleep comes, which may have been lost */
};

uint64_t fact_key(const struct fact *fact)
{
    bool is_sleep = fact->form == HOLDS_SLEEP;
    const uint64_t parts[] = {is_sleep, is_sleep ? fact->thread : fact->bio.block.bio,
                              is_sleep ? fact->sleep.call_ns : fact->bio.queue_ns};

    return XXH3_64bits(parts, sizeof(parts));
}

static size_t bytes_of(const struct fact *fact)
{
    return sizeof(*fact) + (fact->text ? strlen(fact->text) : 0);
}

/* Keeps those that have a span. */
static void close_ranks(struct fact_pool *pool, facts *list)
{
    size_t kept = 0;

    vec_for_each (fact, list) {
        if (fact->span.to_ns != NO_TIME) {
            list->items[kept++] = *fact;
            continue;
        }
        pool->bytes -= bytes_of(fact);
        free(fact->text);
    }
    list->count = kept;
}

static void discard(struct fact *fact)
{
    fact->span.to_ns = NO_TIME;
}

/* The bios of a request go together, so their length is that of the request. */
static uint64_t length_of(const struct fact *fact)
{
    if (fact->form == HOLDS_EVENT)
        return 0;
    if (fact->form == HOLDS_BIO && fact->bio.request)
        return fact->span.to_ns - MIN(fact->bio.admitted_ns, fact->bio.issue_ns);
    return span_ns(fact->span);
}

bool fact_as_load(const struct fact *fact, struct event *event)
{
    const struct bio_fact *bio = &fact->bio;

    if (fact->form != HOLDS_BIO) {
        *event = fact->event;
        return fact->form == HOLDS_EVENT && event->kind == EVENT_BLOCK_LOAD;
    }

    /* A request that only asks for a flush is never issued. The flush has a fact of its own. */
    bool counts = (!bio->request || bio->request == bio->block.bio) &&
                  (bio->issue_ns || bio->block.bytes || !(bio->flags & BIO_IN_REQUEST));
    uint64_t service_ns = fact->span.to_ns - (bio->issue_ns ? bio->issue_ns : bio->queue_ns);
    uint32_t owner = bio->dirtier ? bio->dirtier : fact->thread;

    *event = (struct event){
        .thread = bio->block.content == CONTENT_JOURNAL ? 0 : owner,
        .kind = EVENT_BLOCK_LOAD,
        .load = {bio->block.bytes, counts ? service_ns : 0, service_ns, 0, bio->block.device,
                 counts, bio->block.op, bio->dirtier != 0, bio->parent != 0},
    };
    return true;
}

/* Adds it to the latest of its kind in its period, unless it is that one. */
static void fold_load(struct map *latest, struct fact *fact, uint64_t period)
{
    const struct load_event *load = &fact->event.load;
    const uint64_t parts[] = {period, fact->event.thread, load->device, load->op, load->buffered};
    uint64_t key = XXH3_64bits(parts, sizeof(parts));
    struct fact *into = map_get(latest, key);

    if (!into) {
        map_put(latest, key, fact);
        return;
    }

    struct load_event *total = &into->event.load;

    total->bytes += load->bytes;
    total->service_ns += load->service_ns;
    total->ios += load->ios;
    total->span_ns = MAX(
        total->span_ns, into->span.to_ns - MIN(into->span.to_ns, fact->span.to_ns) + load->span_ns);
    discard(fact);
}

/* Of the older half, only what took `kept_ns` stays as it is. Devices' totals stay exact. */
static void fold_older_half(struct fact_pool *pool, uint64_t kept_ns)
{
    struct fact *first = pool->ended.items;
    size_t count = (pool->ended.count + 1) / 2;
    uint64_t period_ns =
        span_ns(
            (struct span){first->span.to_ns, MAX(first->span.to_ns, first[count - 1].span.to_ns)}) /
            FOLDED_PERIODS +
        1;
    struct map latest = {0};

    while (count--) {
        struct fact *fact = first + count;
        struct event load;

        if (length_of(fact) >= kept_ns)
            continue;
        if (!fact_as_load(fact, &load)) {
            discard(fact);
            continue;
        }
        fact->form = HOLDS_EVENT;
        fact->event = load;
        fold_load(&latest, fact, fact->span.to_ns / period_ns);
    }
    map_free(&latest);
    close_ranks(pool, &pool->ended);
}

static bool is_crowded(const struct fact_pool *pool)
{
    return pool->bytes > pool->limit_bytes / 4 * 3 && pool->ended.count;
}

static void make_room(struct fact_pool *pool)
{
    for (uint64_t kept_ns = FIRST_KEPT_NS; kept_ns <= LAST_KEPT_NS && is_crowded(pool);
         kept_ns *= 4)
        fold_older_half(pool, kept_ns);
    if (!is_crowded(pool))
        return;
    for (size_t i = 0; i <= pool->ended.count / 2; i++) {
        pool->incomplete_until_ns = MAX(pool->incomplete_until_ns, pool->ended.items[i].span.to_ns);
        discard(&pool->ended.items[i]);
    }
    close_ranks(pool, &pool->ended);
}

static void move_time(uint64_t *time_ns, const struct event *event, uint64_t sent_ns)
{
    if (*time_ns)
        *time_ns = MAX(event->time_ns - MIN(sent_ns - MIN(*time_ns, sent_ns), event->time_ns), 1);
}

static bool read_sleep(struct fact_pool *pool, struct fact *fact, const struct event *event)
{
    struct sleep_fact *sleep = &fact->sleep;

    if (event->text.text.size != sizeof(*sleep))
        return false;
    memcpy(sleep, event->text.text.data, sizeof(*sleep));
    move_time(&sleep->call_ns, event, sleep->sent_ns);
    fact->form = HOLDS_SLEEP;
    fact->span.from_ns -= MIN(event->time_ns, sleep->wait.asleep_ns + sleep->wait.runnable_ns);
    fact->is_pending = sleep->wait.flags & WAIT_UNFINISHED;
    fact->text = map_remove(&pool->next_stacks, event->thread);
    return true;
}

static bool read_bio(struct fact *fact, const struct event *event)
{
    struct bio_fact *bio = &fact->bio;

    if (event->text.text.size != sizeof(*bio))
        return false;
    memcpy(bio, event->text.text.data, sizeof(*bio));
    move_time(&bio->queue_ns, event, bio->sent_ns);
    move_time(&bio->admitted_ns, event, bio->sent_ns);
    move_time(&bio->issue_ns, event, bio->sent_ns);
    move_time(&bio->data_done_ns, event, bio->sent_ns);
    fact->form = HOLDS_BIO;
    fact->span.from_ns = bio->queue_ns;
    fact->is_pending = bio->flags & BIO_PENDING;
    return true;
}

/* Only the first of those that one ioctl gives. */
static bool read_dm_request(struct fact_pool *pool, struct fact *fact, const struct event *event)
{
    struct blob name = event->device.name;
    const uint64_t parts[] = {event->kind, event->thread, event->device.device,
                              XXH3_64bits(name.data, name.size)};
    uint64_t request = XXH3_64bits(parts, sizeof(parts));

    if (request == pool->last_dm_request)
        return false;
    pool->last_dm_request = request;
    fact->form = HOLDS_EVENT;
    fact->event = *event;
    fact->event.device.name.data = fact->text = xstrndup(name.size ? name.data : "", name.size);
    return true;
}

static bool read_fact(struct fact_pool *pool, struct fact *fact, const struct event *event)
{
    switch (event->kind) {
    case EVENT_FACT:
        return event->text.id == FACT_SLEEP ? read_sleep(pool, fact, event)
                                            : event->text.id == FACT_BIO && read_bio(fact, event);
    case EVENT_DM_SUSPEND:
    case EVENT_DM_RESUME:
        return read_dm_request(pool, fact, event);
    case EVENT_BLOCK_LOAD:
        fact->span.from_ns = fact->span.to_ns -= MIN(event->time_ns, event->load.ago_ns);
        __attribute__((fallthrough));
    case EVENT_RPC:
    case EVENT_RPC_WIRE:
    case EVENT_JOURNAL_WORK:
    case EVENT_JOURNAL_COMMIT:
        fact->form = HOLDS_EVENT;
        fact->event = *event;
        return true;
    default:
        return false;
    }
}

static void keep_stack(struct fact_pool *pool, const struct event *event)
{
    if (pool->next_stacks.count >= MAX_WAITING_STACKS)
        map_free_with_values(&pool->next_stacks);
    free(map_get(&pool->next_stacks, event->thread));
    map_put(&pool->next_stacks, event->thread,
            xstrndup(event->text.text.data, event->text.text.size));
}

/* It may have ended while the round went on. */
static void forget_snapshot(struct fact_pool *pool, const struct fact *ended)
{
    vec_for_each (fact, &pool->pending) {
        if (fact->form == ended->form && fact->thread == ended->thread &&
            fact_key(fact) == fact_key(ended)) {
            discard(fact);
            close_ranks(pool, &pool->pending);
            return;
        }
    }
}

const struct fact *fact_pool_add(struct fact_pool *pool, const struct event *event)
{
    struct fact fact = {{event->time_ns, event->time_ns}, event->thread, event->cpu};

    if (event->kind == EVENT_WAIT_STACK)
        keep_stack(pool, event);
    if (event->kind == EVENT_LOST && event->lost.reason == LOSS_RING_FULL)
        pool->incomplete_until_ns = event->time_ns + event->lost.duration_ns;
    if (!read_fact(pool, &fact, event))
        return NULL;

    facts *list = fact.is_pending ? &pool->pending : &pool->ended;

    if (!fact.is_pending && fact.form != HOLDS_EVENT)
        forget_snapshot(pool, &fact);
    if (pool->bytes > pool->limit_bytes)
        make_room(pool);
    pool->bytes += bytes_of(&fact);
    vec_push(list, fact);
    return &list->items[list->count - 1];
}

void fact_pool_trim(struct fact_pool *pool, uint64_t before_ns)
{
    vec_for_each (fact, &pool->pending)
        discard(fact);
    vec_for_each (fact, &pool->ended)
        if (fact->span.to_ns < before_ns)
            discard(fact);
    close_ranks(pool, &pool->pending);
    close_ranks(pool, &pool->ended);
}

void fact_pool_free(struct fact_pool *pool)
{
    fact_pool_trim(pool, NO_TIME);
    vec_free(&pool->ended);
    vec_free(&pool->pending);
    map_free_with_values(&pool->next_stacks);
}
