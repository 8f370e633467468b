#include "stats/compare/compare.h"

#include "base/units.h"
#include "stats/compare/changes.h"
#include "stats/compare/circumstances.h"
#include "stats/compare/spread.h"

/* One call this long, and this many times the other trace's longest, is no chance. */
#define STALL_NS (100 * NS_PER_MS)

/* A kind of call matters with this share of all the calls' time, or of the time that passed. */
#define LEAST_WEIGHT 0.02
#define LEAST_OF_DURATION 0.05

/* Runs drift by up to this much, in ways that no one of them shows. */
#define DRIFT_FACTOR 1.3
#define FAR_APART_FACTOR 1.5

enum {
    STALL_FACTOR = 10,
    CALLS_FOR_TAIL = 500,
    TAIL_FACTOR = 2,
};

static const char *const trend_items[] = {"same", "slower", "faster", "mixed"};
const struct names trend_names = {trend_items, ARRAY_SIZE(trend_items)};

static bool mean_is_above(const struct measure *high, const struct measure *low, double least)
{
    struct per_call high_ns = {high, &high->ns};
    struct per_call low_ns = {low, &low->ns};

    if (per_call_mean(high_ns) <= per_call_mean(low_ns) * (1 + least))
        return false;
    return stands_above(high_ns, low_ns) ||
           (high->latency.max >= STALL_NS && high->latency.max / STALL_FACTOR >= low->latency.max);
}

/* A small change is believed only of steady calls: the middle halves must not overlap. */
static bool may_be_drift(const struct measure *high, const struct measure *low)
{
    return (double)measure_mean_ns(high) < DRIFT_FACTOR * (double)measure_mean_ns(low) &&
           histogram_percentile(&high->latency, 25) <= histogram_percentile(&low->latency, 75);
}

/* A power of two lies between the two p99s. The share of the calls above it must differ. */
static bool tail_is_above(const struct measure *high, const struct measure *low)
{
    uint64_t high_ns = histogram_percentile(&high->latency, 99);

    if (MIN(high->latency.count, low->latency.count) < CALLS_FOR_TAIL ||
        high_ns / TAIL_FACTOR < histogram_percentile(&low->latency, 99))
        return false;

    struct batched high_counts = measure_counts_from(high, highest_bit(high_ns));
    struct batched low_counts = measure_counts_from(low, highest_bit(high_ns));

    return stands_above((struct per_call){high, &high_counts}, (struct per_call){low, &low_counts});
}

static void judge(struct pairing *pairing, double least)
{
    bool is_slower =
        measure_mean_ns(pairing->measures[AFTER]) > measure_mean_ns(pairing->measures[BEFORE]);
    const struct measure *high = pairing->measures[is_slower ? AFTER : BEFORE];
    const struct measure *low = pairing->measures[is_slower ? BEFORE : AFTER];
    enum trend trend = is_slower ? TREND_SLOWER : TREND_FASTER;
    bool is_above = mean_is_above(high, low, least);

    if (is_above && !may_be_drift(high, low))
        pairing->mean = trend;
    else if (tail_is_above(high, low))
        pairing->tail = trend;
    else
        pairing->inconclusive = is_above || (double)measure_mean_ns(high) >
                                                FAR_APART_FACTOR * (double)measure_mean_ns(low);
}

static int compare_pairing_names(const void *a, const void *b, void *stand_in)
{
    const struct measure *left = pairing_latest(a);
    const struct measure *right = pairing_latest(b);
    int order = strcmp(left->what, right->what);

    if (!order && left->subject)
        order = strcmp(later_name(stand_in, left->subject), later_name(stand_in, right->subject));
    return order;
}

static pairing_list pair_up(const measure_list *before, const measure_list *after,
                            struct stand_in stand_in)
{
    pairing_list all = {0};
    pairing_list list = {0};

    vec_for_each (measure, before)
        vec_push(&all, (struct pairing){{*measure, NULL}});
    vec_for_each (measure, after)
        vec_push(&all, (struct pairing){{NULL, *measure}});
    if (all.count)
        qsort_r(all.items, all.count, sizeof(struct pairing), compare_pairing_names, &stand_in);
    vec_for_each (half, &all) {
        enum side side = half->measures[AFTER] ? AFTER : BEFORE;

        if (half > all.items && !compare_pairing_names(half - 1, half, &stand_in))
            list.items[list.count - 1].measures[side] = half->measures[side];
        else
            vec_push(&list, *half);
    }
    vec_free(&all);
    return list;
}

static uint64_t time_in(const pairing_list *list, enum side side, bool only_whole)
{
    uint64_t total_ns = 0;

    vec_for_each (pairing, list)
        if (pairing->measures[side] && (!only_whole || pairing_is_whole(pairing)))
            total_ns += pairing->measures[side]->total_ns;
    return total_ns;
}

static int compare_weightiest_first(const void *a, const void *b)
{
    double left = ((const struct pairing *)a)->weight;
    double right = ((const struct pairing *)b)->weight;

    if (left != right)
        return left < right ? 1 : -1;
    return compare_pairing_names(a, b, &(struct stand_in){0});
}

/* What is in both traces is weighed among its like, so that a newcomer does not drown it. */
static void weigh_and_judge(pairing_list *list, const struct digest digests[SIDE_COUNT],
                            double least)
{
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        uint64_t all_ns = MAX(time_in(list, side, false), 1);
        uint64_t whole_ns = MAX(time_in(list, side, true), 1);

        vec_for_each (pairing, list) {
            uint64_t ns = pairing->measures[side] ? pairing->measures[side]->total_ns : 0;
            double share = (double)ns / (double)(pairing_is_whole(pairing) ? whole_ns : all_ns);

            pairing->weight = MAX(pairing->weight, share);
            pairing->matters |= share >= LEAST_WEIGHT ||
                                (double)ns > LEAST_OF_DURATION * (double)digests[side].duration_ns;
        }
    }
    vec_for_each (pairing, list)
        if (pairing_is_whole(pairing) && pairing->matters)
            judge(pairing, least);
    vec_sort(list, compare_weightiest_first);
}

/* Whether what both traces have holds a fair part of the time of either. */
static bool has_common_ground(const pairing_list *list)
{
    enum {
        FAIR_DIVISOR = 10
    };

    for (enum side side = BEFORE; side < SIDE_COUNT; side++)
        if (time_in(list, side, true) > time_in(list, side, false) / FAIR_DIVISOR)
            return true;
    return false;
}

static struct stand_in match_devices(const struct digest digests[SIDE_COUNT])
{
    name_list names[SIDE_COUNT] = {0};

    for (enum side side = BEFORE; side < SIDE_COUNT; side++)
        vec_for_each (measure, &digests[side].ios)
            vec_push(&names[side], (*measure)->subject);
    return stand_in_find(names);
}

bool comparison_make(struct comparison *comparison, const struct digest digests[SIDE_COUNT],
                     double least)
{
    const struct digest *before = &digests[BEFORE];
    const struct digest *after = &digests[AFTER];
    const struct stand_in none = {0};

    *comparison = (struct comparison){{before, after}, match_devices(digests)};
    comparison->ios = pair_up(&before->ios, &after->ios, comparison->device);
    comparison->calls = pair_up(&before->calls, &after->calls, none);
    /* The program may have another name, as a new build has. */
    if (!has_common_ground(&comparison->calls)) {
        vec_free(&comparison->calls);
        comparison->calls = pair_up(&before->pooled_calls, &after->pooled_calls, none);
    }
    comparison->by_ios = !has_common_ground(&comparison->calls);
    weigh_and_judge(&comparison->calls, digests, least);
    weigh_and_judge(&comparison->ios, digests, least);
    vec_for_each (pairing, comparison_judged(comparison))
        comparison->verdict |= pairing_trend(pairing);
    find_changes(comparison);
    find_load_changes(comparison);
    find_setting_changes(comparison);
    return has_common_ground(comparison_judged(comparison));
}

void comparison_free(struct comparison *comparison)
{
    vec_free(&comparison->calls);
    vec_free(&comparison->ios);
    vec_free(&comparison->changes);
    vec_free(&comparison->loads);
    vec_free(&comparison->settings);
}
