#include "stats/calls/profile.h"

#include <xxhash.h>

#include "base/memory.h"

enum {
    MAX_GROUPS = 4096,
    MAX_APPLICATION_GROUPS = 1024, /* beyond those */
    MAX_CELLS = 1 << 15,
    CELLS_BY_PROCESS = 64, /* in a group; past this, an application's processes are one culprit */
    MAX_CELLS_IN_GROUP = 256,
    BAND_SHIFT = HISTOGRAM_STEP_BITS - 3, /* eight bands to each doubling */
    HINDERED_DIVISOR = 10,                /* a smaller part of a call does not hinder it */
};

#define THREAD_KEYS (KEY_BIT(KEY_COMM) | KEY_BIT(KEY_PID) | KEY_BIT(KEY_TID) | KEY_BIT(KEY_CGROUP))
#define FILE_KEYS (KEY_BIT(KEY_PATH) | KEY_BIT(KEY_DIR))

static const char *const key_items[KEY_COUNT] = {"reason", "culprit", "device", "comm", "pid",
                                                 "tid",    "cgroup",  "path",   "dir",  "call"};
const struct names profile_key_names = {key_items, KEY_COUNT};

void example_calls_add(struct example_calls *examples, uint64_t id, uint64_t ns)
{
    size_t place = examples->count;

    if (place == MAX_EXAMPLE_CALLS && ns <= examples->ns[--place])
        return;
    for (size_t i = 0; i < examples->count; i++)
        if (examples->ids[i] == id)
            place = i;
    if (place < examples->count && examples->ns[place] >= ns)
        return;
    examples->count += place == examples->count;
    for (; place && examples->ns[place - 1] < ns; place--) {
        examples->ids[place] = examples->ids[place - 1];
        examples->ns[place] = examples->ns[place - 1];
    }
    examples->ids[place] = id;
    examples->ns[place] = ns;
}

void example_calls_merge(struct example_calls *examples, const struct example_calls *more)
{
    for (size_t i = 0; i < more->count; i++)
        example_calls_add(examples, more->ids[i], more->ns[i]);
}

/* A path that was given to open() or unlink() lasts only as long as its call. */
static char *copy_path(const char *path)
{
    return path ? xstrdup(path) : NULL;
}

static bool is_same_path(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

/* Groups */

static bool is_same_group(const struct profile_group *a, const struct profile_group *b)
{
    if (a->call_type != b->call_type || !is_same_path(a->path, b->path) || a->stuck != b->stuck ||
        a->whole_application != b->whole_application || a->others != b->others)
        return false;
    return a->thread == b->thread ||
           (a->whole_application && culprits_alike(&(struct culprit){a->thread->process},
                                                   &(struct culprit){b->thread->process}));
}

static uint64_t hash_of(const struct profile_group *key)
{
    uint64_t who = (uintptr_t)key->thread;

    if (key->whole_application)
        memcpy(&who, key->thread->process->comm, sizeof(who));
    if (key->path)
        who = XXH3_64bits_withSeed(key->path, strlen(key->path), who);
    return who * CALL_TYPE_COUNT + key->call_type;
}

/* NULL if it is new, and there are `limit` already. */
static struct profile_group *find_group(struct profile *profile, const struct profile_group *key,
                                        size_t limit)
{
    struct profile_group *first = map_get(&profile->by_hash, hash_of(key));
    struct profile_group *group = first;

    while (group && !is_same_group(group, key))
        group = group->same_hash;
    if (group || profile->groups.count >= limit)
        return group;
    group = xmalloc(sizeof(*group));
    *group = *key;
    group->path = copy_path(key->path);
    group->same_hash = first;
    map_put(&profile->by_hash, hash_of(key), group);
    vec_push(&profile->groups, group);
    return group;
}

static struct profile_group *group_for(struct profile *profile, const struct call *call,
                                       const struct explanation *explanation)
{
    unsigned keys = profile->options.keys;
    struct profile_group key = {
        .thread = keys & THREAD_KEYS || profile->options.for_findings ? call->thread : NULL,
        .whole_application = profile->options.for_findings,
        .path = keys & FILE_KEYS ? call_path(call) : NULL,
        .call_type = profile_type_of(call),
        /* What a limit holds back is only waiting its turn. */
        .stuck = call->completion == COMPLETION_PENDING && explanation->total_ns >= STUCK_NS &&
                 !explanation->main->culprit.cgroup,
    };
    struct profile_group *group = profile->last;

    if (group && is_same_group(group, &key))
        return group;
    group = find_group(profile, &key, MAX_GROUPS);
    key.path = NULL;
    key.whole_application = key.thread != NULL;
    key.others = (keys & FILE_KEYS) != 0;
    if (!group)
        group = find_group(profile, &key, MAX_GROUPS + MAX_APPLICATION_GROUPS);
    if (!group)
        group = find_group(
            profile,
            &(struct profile_group){.call_type = key.call_type, .stuck = key.stuck, .others = true},
            SIZE_MAX);
    return profile->last = group;
}

/* Cells */

static struct profile_cell *find_crowded_cell(struct profile *profile, struct profile_group *group,
                                              struct profile_cell key)
{
    /* Every process on the machine may have had the CPU, and must leave room for the others. */
    bool for_cpu = key.reason && key.reason->stage == STAGE_RUNQUEUE;
    bool is_full = group->cells.count >= MAX_CELLS_IN_GROUP / (for_cpu ? 2U : 1U) ||
                   profile->cell_count >= MAX_CELLS;

    if (is_full || group->cells.count >= CELLS_BY_PROCESS) {
        vec_for_each (cell, &group->cells)
            if (cell->reason == key.reason && cell->device == key.device && !cell->other_culprits &&
                culprits_alike(&cell->culprit, &key.culprit))
                return cell;
    }
    if (is_full && key.culprit.process) {
        key.culprit = (struct culprit){0};
        key.other_culprits = true;
        vec_for_each (cell, &group->cells)
            if (cell->reason == key.reason && cell->device == key.device && cell->other_culprits)
                return cell;
    }
    vec_push(&group->cells, key);
    profile->cell_count++;
    return &group->cells.items[group->cells.count - 1];
}

static struct profile_cell *cell_for(struct profile *profile, struct profile_group *group,
                                     const struct cause *cause)
{
    static const struct culprit nobody;
    unsigned keys = profile->options.keys;
    const struct reason *reason = keys & KEY_BIT(KEY_REASON) ? cause->reason : NULL;
    const struct culprit *culprit = keys & KEY_BIT(KEY_CULPRIT) ? &cause->culprit : &nobody;
    const struct device *device =
        keys & KEY_BIT(KEY_DEVICE) ? cause_chain_end(cause)->device : NULL;

    vec_for_each (cell, &group->cells)
        if (cell->reason == reason && culprits_equal(&cell->culprit, culprit) &&
            cell->device == device && !cell->other_culprits)
            return cell;
    return find_crowded_cell(profile, group, (struct profile_cell){reason, *culprit, device});
}

static unsigned band_of(uint64_t ns)
{
    return histogram_bucket(ns) >> BAND_SHIFT;
}

static RARELY_CALLED void widen_bands(struct profile_cell *cell, unsigned band)
{
    unsigned first = cell->band_count ? MIN(cell->first_band, band) : band;
    unsigned end = MAX((unsigned)cell->first_band + cell->band_count, band + 1);
    uint64_t *bands = xcalloc(end - first, sizeof(*bands));

    for (unsigned i = 0; i < cell->band_count; i++)
        bands[cell->first_band - first + i] = cell->bands[i];
    free(cell->bands);
    cell->bands = bands;
    cell->first_band = (uint16_t)first;
    cell->band_count = (uint16_t)(end - first);
}

static void free_worst(struct profile_cell *cell)
{
    if (!cell->worst)
        return;
    cause_free_copy(&cell->worst->cause);
    free((char *)cell->worst->path);
    free(cell->worst);
}

static RARELY_CALLED void keep_worst(const struct profile *profile, struct profile_cell *cell,
                                     const struct call *call, const struct cause *cause,
                                     uint64_t call_ns)
{
    free_worst(cell);
    cell->worst = xmalloc(sizeof(*cell->worst));
    *cell->worst = (struct profile_example){.call_id = call->id,
                                            .call_ns = call_ns,
                                            .call_type = profile->last->call_type,
                                            .pending = call->completion == COMPLETION_PENDING,
                                            .path = copy_path(call_path(call))};
    cause_copy(profile->scope.model, &cell->worst->cause, cause);
}

/* The share of the call's time in which its thread had no earlier call in flight. */
static double wall_share(struct profile *profile, const struct call *call, uint64_t total_ns)
{
    if ((call->api != API_IO_URING && call->api != API_AIO) || !total_ns)
        return 1;

    uint64_t *until_ns = sums_at(&profile->busy_until, (uintptr_t)call->thread);
    struct span span = {call->start_ns, call->start_ns + total_ns};
    uint64_t alone_ns = span_ns(span_clip(span, *until_ns, NO_TIME));

    *until_ns = MAX(*until_ns, span.to_ns);
    return (double)alone_ns / (double)total_ns;
}

static void add_call(void *context, struct call *call, const struct explanation *explanation)
{
    struct profile *profile = context;
    uint64_t total_ns = explanation->total_ns;
    struct profile_group *group = group_for(profile, call, explanation);
    double share = wall_share(profile, call, total_ns);
    unsigned band = band_of(total_ns);
    const struct cause *hindrance = NULL;

    profile->calls++;
    profile->total_ns += total_ns;
    histogram_add(&profile->latency[group->call_type], total_ns);
    group->calls++;
    group->total_ns += total_ns;
    vec_for_each (cause, &explanation->breakdown.causes) {
        struct profile_cell *cell = cell_for(profile, group, cause);
        uint64_t wall_ns = (uint64_t)(int64_t)(share * (double)(int64_t)cause->total_ns);

        cell->calls += cell->last_call_id != call->id;
        cell->last_call_id = call->id;
        cell->total_ns += cause->total_ns;
        cell->wall_ns += wall_ns;
        if (profile->options.for_findings)
            sums_add(&cell->thread_ns, (uintptr_t)call->thread, wall_ns);
        if (band - cell->first_band >= cell->band_count)
            widen_bands(cell, band);
        cell->bands[band - cell->first_band] += cause->total_ns;
        if (cause->total_ns > cell->examples.ns[MAX_EXAMPLE_CALLS - 1]) {
            if (profile->options.for_findings && cause->total_ns > cell->examples.ns[0])
                keep_worst(profile, cell, call, cause, total_ns);
            if (profile->on_worst && cause->total_ns > cell->examples.ns[0])
                profile->on_worst(profile->worst_context, call, cause);
            example_calls_add(&cell->examples, call->id, cause->total_ns);
        }
        if (cause_has_rival(cause) && (!hindrance || cause->total_ns > hindrance->total_ns))
            hindrance = cause;
    }
    if (hindrance && hindrance->total_ns * HINDERED_DIVISOR >= total_ns) {
        struct profile_cell *cell = cell_for(profile, group, hindrance);

        cell->hindered_calls++;
        cell->hindered_ns += total_ns;
    }
    vec_for_each (listener, &profile->listeners)
        listener->handle(listener->context, call, explanation);
}

static void on_call(void *context, struct call *call)
{
    struct profile *profile = context;

    if (call->completion != COMPLETION_LOST && selection_has_call(profile->scope.selection, call))
        add_call(profile, call, explain_call(&profile->explainer, call));
}

static void on_peer_call(void *context, struct call *call)
{
    struct profile *profile = context;
    const struct selection *selection = profile->scope.selection;

    if (call->completion == COMPLETION_LOST || !selection_has_call_in_any_place(selection, call))
        return;

    const struct explanation *explanation = explain_call(&profile->explainer, call);

    if (peer_wait_is_selected(selection, call, explanation))
        add_call(profile, call, explanation);
}

void profile_observe(struct profile *profile, struct scope scope, struct profile_options options)
{
    *profile = (struct profile){scope, options};
    explainer_init(&profile->explainer, scope.model);
    model_observe(scope.model,
                  &(struct observer){profile, .call = on_call, .peer_call = on_peer_call});
}

void profile_listen(struct profile *profile, explained_call_handler *handle, void *context)
{
    vec_push(&profile->listeners, (struct profile_listener){handle, context});
}

void profile_follow(struct profile *profile, struct profile *leader, struct profile_options options)
{
    *profile = (struct profile){leader->scope, options};
    profile_listen(leader, add_call, profile);
}

/* Of the calls in the band that holds `from_ns`, the share that took at least as long. */
static double share_of_band_above(const struct histogram *latency, uint64_t from_ns)
{
    unsigned first = band_of(from_ns) << BAND_SHIFT;
    uint64_t all = 0;
    uint64_t above = 0;

    for (unsigned bucket = first; bucket < first + (1U << BAND_SHIFT); bucket++) {
        all += histogram_bucket_count(latency, bucket);
        above += bucket >= histogram_bucket(from_ns) ? histogram_bucket_count(latency, bucket) : 0;
    }
    return all ? (double)above / (double)all : 0;
}

uint64_t profile_cell_time_above(const struct profile *profile, const struct profile_group *group,
                                 const struct profile_cell *cell, uint64_t from_ns)
{
    unsigned edge = band_of(from_ns);
    uint64_t ns = 0;

    for (unsigned i = 0; i < cell->band_count; i++) {
        if (cell->first_band + i > edge)
            ns += cell->bands[i];
        else if (cell->first_band + i == edge)
            ns += (uint64_t)((double)cell->bands[i] *
                             share_of_band_above(&profile->latency[group->call_type], from_ns));
    }
    return ns;
}

void profile_finish(struct profile *profile)
{
    vec_for_each (group, &profile->groups)
        vec_for_each (cell, &(*group)->cells)
            sums_settle(&cell->thread_ns);
}

void profile_clear(struct profile *profile)
{
    vec_for_each (group, &profile->groups) {
        vec_for_each (cell, &(*group)->cells) {
            free_worst(cell);
            free(cell->bands);
            sums_free(&cell->thread_ns);
        }
        vec_free(&(*group)->cells);
        free((char *)(*group)->path);
        free(*group);
    }
    for (unsigned type = 0; type < CALL_TYPE_COUNT; type++)
        histogram_free(&profile->latency[type]);
    vec_free(&profile->groups);
    map_free(&profile->by_hash);
    sums_free(&profile->busy_until);
    profile->last = NULL;
    profile->calls = profile->total_ns = profile->cell_count = 0;
}

void profile_free(struct profile *profile)
{
    profile_clear(profile);
    vec_free(&profile->listeners);
    explainer_free(&profile->explainer);
}
