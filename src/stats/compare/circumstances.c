#include "stats/compare/circumstances.h"

#include "base/units.h"

/* A load has changed by this factor, and the share that is sequential by this much. */
#define LOAD_FACTOR 1.5
#define SEQUENTIAL_STEP 0.25

/* Fewer calls or I/Os have no rate or pattern to speak of. */
enum {
    MIN_LOAD_COUNT = 20
};

static const char *const aspect_items[LOAD_ASPECT_COUNT] = {"per_second", "mean_bytes", "depth",
                                                            "sequential_share"};
const struct names load_aspect_names = {aspect_items, LOAD_ASPECT_COUNT};

/* A value that is not known is NAN, and passes no test. */
static void note_load(struct comparison *comparison, struct load_change load,
                      enum load_aspect aspect, double before, double after)
{
    double step = aspect == LOAD_SEQUENTIAL ? SEQUENTIAL_STEP : 0;
    double factor = aspect == LOAD_SEQUENTIAL ? 1 : LOAD_FACTOR;

    load.aspect = aspect;
    load.values[BEFORE] = before;
    load.values[AFTER] = after;
    if (after > before * factor + step || before > after * factor + step)
        vec_push(&comparison->loads, load);
}

static uint64_t count_of(const struct measure *measure)
{
    return measure ? measure->latency.count : 0;
}

/* While they were being made, since a recording may be longer than its workload. */
static double rate_of(const struct measure *measure)
{
    if (!measure)
        return 0;
    return (double)count_of(measure) * NS_PER_S /
           (double)MAX(measure->last_ns - measure->first_ns, 1);
}

static void compare_amounts(struct comparison *comparison, const pairing_list *list, bool of_device)
{
    vec_for_each (pairing, list) {
        const struct measure *before = pairing->measures[BEFORE];
        const struct measure *after = pairing->measures[AFTER];
        struct load_change load = {of_device, pairing_latest(pairing)->subject,
                                   pairing_latest(pairing)->what};

        if (!pairing->matters)
            continue;
        if (!before || !after || MIN(count_of(before), count_of(after)) >= MIN_LOAD_COUNT)
            note_load(comparison, load, LOAD_RATE, rate_of(before), rate_of(after));
        if (before && after)
            note_load(comparison, load, LOAD_SIZE, (double)before->bytes / (double)count_of(before),
                      (double)after->bytes / (double)count_of(after));
    }
}

static void compare_patterns(struct comparison *comparison, const struct device_digest *before)
{
    const char *name = later_name(&comparison->device, before->name);

    vec_for_each (after, &comparison->digests[AFTER]->devices) {
        struct load_change load = {true, after->name};

        if (strcmp(after->name, name) != 0 ||
            MIN(before->io_count, after->io_count) < MIN_LOAD_COUNT)
            continue;
        note_load(comparison, load, LOAD_DEPTH, before->depth, after->depth);
        note_load(comparison, load, LOAD_SEQUENTIAL, before->sequential, after->sequential);
    }
}

/* A layer that only one of the traces has says nothing about the load. */
void find_load_changes(struct comparison *comparison)
{
    const struct digest *before = comparison->digests[BEFORE];
    const struct digest *after = comparison->digests[AFTER];

    if (before->call_count && after->call_count)
        compare_amounts(comparison, &comparison->calls, false);
    if (before->io_count && after->io_count)
        compare_amounts(comparison, &comparison->ios, true);
    vec_for_each (device, &before->devices)
        compare_patterns(comparison, device);
}

static struct stand_in match_owners(const struct comparison *comparison, enum setting_scope scope)
{
    name_list owners[SIDE_COUNT] = {0};

    if (scope == SETTING_DEVICE)
        return comparison->device;
    for (enum side side = BEFORE; side < SIDE_COUNT; side++)
        vec_for_each (setting, &comparison->digests[side]->settings)
            if (setting->scope == scope && setting->value)
                vec_push(&owners[side], setting->owner);
    return stand_in_find(owners);
}

static const struct setting_digest *counterpart(const struct digest *digest,
                                                const struct setting_digest *setting,
                                                const struct stand_in *owner)
{
    vec_for_each (other, &digest->settings)
        if (other->value && other->scope == setting->scope &&
            strcmp(other->name, setting->name) == 0 &&
            strcmp(later_name(owner, other->owner), later_name(owner, setting->owner)) == 0)
            return other;
    return NULL;
}

/* What one trace lacks was not recorded, except that a cgroup may have had no limit. */
static void compare_settings(struct comparison *comparison, enum setting_scope scope,
                             enum side side)
{
    const struct digest *other_digest = comparison->digests[!side];
    struct stand_in owner = match_owners(comparison, scope);

    vec_for_each (setting, &comparison->digests[side]->settings) {
        if (setting->scope != scope || !setting->value)
            continue;

        const struct setting_digest *other = counterpart(other_digest, setting, &owner);
        struct setting_change change = {scope, setting->owner, setting->name};

        change.values[side] = setting->value;
        change.values[!side] = other ? other->value : NULL;
        if (other ? side == AFTER && strcmp(setting->value, other->value) != 0
                  : scope == SETTING_CGROUP && other_digest->settings.count)
            vec_push(&comparison->settings, change);
    }
}

void find_setting_changes(struct comparison *comparison)
{
    for (enum setting_scope scope = 0; scope < SETTING_SCOPE_COUNT; scope++) {
        compare_settings(comparison, scope, AFTER);
        compare_settings(comparison, scope, BEFORE);
    }
}
