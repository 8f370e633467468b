#include "watch/watcher.h"

#include "base/units.h"
#include "watch/pace.h"
#include "watch/replay.h"
#include "watch/verdicts.h"

/* Of evidence from before a stall: who filled the journal, and what is usual for the device. */
#define LEAD_NS (5 * NS_PER_S)

/* A stall that lasts is reported at this age, at each doubling of it, and then once a minute. */
#define FIRST_REPORT_NS (500 * NS_PER_MS)
#define LONGEST_SILENCE_NS (60 * NS_PER_S)

enum {
    POOL_BYTES = 2 << 20,
    NAME_BYTES = 1 << 20,
    MAX_EPISODES = 4096,
};

/* A call that has waited long enough, or a bio that may be one. */
struct episode {
    struct span span;
    uint64_t waited_ns;
    uint64_t reported_ns; /* its length then */
    bool is_asleep;       /* at the latest round */
    bool is_over;
    bool is_due;
    bool is_stall; /* when it was last explained */
};

struct watcher {
    struct trace_info info;
    struct watcher_options options;
    struct fact_pool pool;
    struct map episodes; /* by fact_key() */
    struct verdicts verdicts;
    uint64_t now_ns;
    uint64_t lost;
    bool is_stopping;

    /* A setting's old value is needed for as long as a stall from its time lasts. */
    struct name_table *names;
    struct name_list settling;
    struct name_list fresh;
    uint64_t settling_until_ns;
    uint64_t forgotten;
};

struct watcher *watcher_new(const struct trace_info *info, const struct watcher_options *options)
{
    struct watcher *watcher = xcalloc(1, sizeof(*watcher));

    *watcher = (struct watcher){*info, *options, {POOL_BYTES}, .names = name_table_new(NAME_BYTES)};
    return watcher;
}

void watcher_free(struct watcher *watcher)
{
    if (!watcher)
        return;
    fact_pool_free(&watcher->pool);
    map_free_with_values(&watcher->episodes);
    name_table_free(watcher->names);
    name_list_free(&watcher->settling);
    name_list_free(&watcher->fresh);
    free(watcher);
}

static void note_fact(struct watcher *watcher, const struct fact *fact)
{
    uint64_t min_ns = watcher->options.min_ns;
    bool is_sleep = fact->form == HOLDS_SLEEP && fact->sleep.in_call;

    if (watcher->options.on_fact)
        watcher->options.on_fact(watcher->options.context, fact);
    if (is_sleep ? fact->sleep.waited_ns < min_ns : !fact_may_be_async(fact, min_ns))
        return;

    struct episode *episode = map_get(&watcher->episodes, fact_key(fact));

    /* One deep queue must not crowd out the threads that sleep. */
    if (!episode && watcher->episodes.count >= (is_sleep ? MAX_EPISODES : MAX_EPISODES / 2)) {
        watcher->lost += !fact->is_pending;
        return;
    }
    if (!episode) {
        episode = xcalloc(1, sizeof(*episode));
        map_put(&watcher->episodes, fact_key(fact), episode);
    }
    episode->span =
        (struct span){is_sleep ? fact->sleep.call_ns : fact->span.from_ns, fact->span.to_ns};
    episode->waited_ns = fact_waited_ns(fact);
    episode->is_asleep = fact->is_pending;
}

static void explain_stall(void *context, struct model *model, const struct fact *fact,
                          struct call *call)
{
    struct watcher *watcher = context;
    struct episode *episode = map_get(&watcher->episodes, fact_key(fact));

    if (!episode || !episode->is_due)
        return;

    struct explanation *explanation = verdicts_explain(&watcher->verdicts, model, call);
    struct stall stall = {call,
                          explanation,
                          episode->span.from_ns,
                          span_ns(episode->span),
                          episode->is_stall ? episode->reported_ns : 0,
                          .is_pending = !episode->is_over};

    episode->is_stall = settle_explanation(call, explanation, episode->waited_ns,
                                           stall.start_ns < watcher->pool.incomplete_until_ns);
    if (episode->is_stall && watcher->options.counts)
        stall_counts_add(watcher->options.counts, &stall);
    if (episode->is_stall && watcher->options.report)
        verdicts_keep(&watcher->verdicts, &stall);
}

struct retelling watcher_retell(const struct watcher *watcher, uint64_t from_ns,
                                call_listener *on_call, void *context)
{
    uint64_t min_ns = watcher->options.min_ns;
    name_events names = {0};
    name_events recent = {0};

    name_table_list(watcher->names, &names);
    name_list_events(&watcher->settling, &recent);
    name_list_events(&watcher->fresh, &recent);

    struct retelling retelling = replay_run(
        &watcher->info, &(struct replay_request){&watcher->pool,
                                                 &names,
                                                 &recent,
                                                 {from_ns - MIN(from_ns, LEAD_NS), watcher->now_ns},
                                                 call_limit_for(min_ns),
                                                 min_ns,
                                                 on_call,
                                                 context});

    vec_free(&names);
    vec_free(&recent);
    return retelling;
}

static void explain_due(struct watcher *watcher, uint64_t from_ns)
{
    struct retelling retelling = watcher_retell(watcher, from_ns, explain_stall, watcher);

    verdicts_sort(&watcher->verdicts);
    vec_for_each (verdict, &watcher->verdicts.kept)
        watcher->options.report(watcher->options.context, &verdict->stall);
    verdicts_free(&watcher->verdicts);
    retelling_free(&retelling);
}

static void judge(const struct watcher *watcher, struct episode *episode)
{
    bool is_last = watcher->is_stopping;
    uint64_t quiet_ns = is_last ? 0 : SPELL_GAP * call_limit_for(watcher->options.min_ns);
    uint64_t silence_ns = MIN(MAX(episode->reported_ns, FIRST_REPORT_NS), LONGEST_SILENCE_NS);

    episode->is_over = !episode->is_asleep && episode->span.to_ns + quiet_ns <= watcher->now_ns;
    episode->is_due =
        episode->is_over || is_last ||
        (span_ns(episode->span) >= episode->reported_ns + silence_ns &&
         (episode->is_asleep || episode->span.to_ns + quiet_ns / 2 > watcher->now_ns));
}

/* Returns the start of the oldest stall that goes on. */
static uint64_t close_episodes(struct watcher *watcher)
{
    uint64_t oldest_ns = watcher->now_ns;
    struct map open = {0};

    map_for_each (entry, &watcher->episodes) {
        struct episode *episode = entry->value;

        if (episode->is_over) {
            free(episode);
            continue;
        }
        if (episode->is_due)
            episode->reported_ns = span_ns(episode->span);
        if (episode->is_stall || !episode->reported_ns)
            oldest_ns = MIN(oldest_ns, episode->span.from_ns);
        episode->is_asleep = false;
        map_put(&open, entry->key, episode);
    }
    map_free(&watcher->episodes);
    watcher->episodes = open;
    return oldest_ns;
}

static void settle_names(struct watcher *watcher)
{
    name_table_adopt(watcher->names, &watcher->settling);
    watcher->settling = watcher->fresh;
    watcher->fresh = (struct name_list){0};
    watcher->settling_until_ns = watcher->now_ns;
}

static void end_round(struct watcher *watcher)
{
    uint64_t due_from_ns = NO_TIME;

    map_for_each (entry, &watcher->episodes) {
        struct episode *episode = entry->value;

        judge(watcher, episode);
        if (episode->is_due)
            due_from_ns = MIN(due_from_ns, episode->span.from_ns);
    }
    if (due_from_ns != NO_TIME)
        explain_due(watcher, due_from_ns);

    if (watcher->options.on_round)
        watcher->options.on_round(watcher->options.context, watcher->now_ns);

    uint64_t oldest_ns = close_episodes(watcher);

    oldest_ns -= MIN(oldest_ns, watcher->options.history_ns);
    fact_pool_trim(&watcher->pool, oldest_ns - MIN(oldest_ns, LEAD_NS));
    if (watcher->settling_until_ns + NS_PER_S <= oldest_ns)
        settle_names(watcher);
}

static bool ends_round(const struct event *event)
{
    return event->kind == EVENT_FACT && event->text.id == FACT_ROUND;
}

void watcher_feed(struct watcher *watcher, const struct event_batch *batch)
{
    name_table_scan(watcher->names, batch, &watcher->fresh);
    if (watcher->fresh.bytes > NAME_BYTES / 4)
        settle_names(watcher);
    for (const struct event *event = batch->events; event < batch->events + batch->count; event++) {
        const struct fact *fact = fact_pool_add(&watcher->pool, event);

        watcher->now_ns = MAX(watcher->now_ns, event->time_ns);
        if (fact)
            note_fact(watcher, fact);
        else if (event->kind == EVENT_LOST)
            watcher->lost += event->lost.count;
        else if (ends_round(event))
            end_round(watcher);
    }
}

void watcher_expect_end(struct watcher *watcher)
{
    watcher->is_stopping = true;
}

void watcher_set_min(struct watcher *watcher, uint64_t min_ns)
{
    watcher->options.min_ns = min_ns;
}

bool watcher_take_forgetting(struct watcher *watcher)
{
    uint64_t before = watcher->forgotten;

    watcher->forgotten = name_table_forgotten(watcher->names);
    return watcher->forgotten != before;
}

void watcher_describe(const struct watcher *watcher, struct watch_status *status)
{
    status->pending = status->oldest_pending_ns = 0;
    status->min_ns = watcher->options.min_ns;
    status->lost = watcher->lost;
    map_for_each (entry, &watcher->episodes) {
        const struct episode *episode = entry->value;

        if (episode->is_stall) {
            status->pending++;
            status->oldest_pending_ns = MAX(status->oldest_pending_ns, span_ns(episode->span));
        }
    }
}
