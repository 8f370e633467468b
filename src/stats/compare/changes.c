#include "stats/compare/changes.h"

#include "stats/compare/spread.h"

/* Parts of the whole call's change: with less a cause is left out, and with more it needs no test.
 */
#define MINOR_SHARE 0.1
#define MAJOR_SHARE 0.33

/* A reason's time in both traces. */
struct both_times {
    struct batched ns[SIDE_COUNT];
    double means[SIDE_COUNT];
};

static bool is_same_reason(const struct measure_part *a, const struct measure_part *b)
{
    return a->reason == b->reason && a->stage == b->stage;
}

static bool is_same_cause(const struct stand_in *device, const struct measure_part *a,
                          const struct measure_part *b)
{
    return is_same_reason(a, b) &&
           same_name(later_name(device, a->culprit), later_name(device, b->culprit));
}

/* With `device`, only behind the part's culprit; with NULL, behind any. */
static struct both_times times_of(const struct pairing *pairing, const struct measure_part *part,
                                  const struct stand_in *device)
{
    struct both_times times = {0};

    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        const struct measure *measure = pairing->measures[side];

        vec_for_each (other, &measure->parts)
            if (device ? is_same_cause(device, part, other) : is_same_reason(part, other))
                batched_add(&times.ns[side], &other->ns);
        times.means[side] = per_call_mean((struct per_call){measure, &times.ns[side]});
    }
    return times;
}

static double distance(double a, double b)
{
    return a > b ? a - b : b - a;
}

static bool has_changed(const struct pairing *pairing, const struct both_times *times)
{
    struct per_call before = {pairing->measures[BEFORE], &times->ns[BEFORE]};
    struct per_call after = {pairing->measures[AFTER], &times->ns[AFTER]};
    double whole =
        distance((double)measure_mean_ns(before.measure), (double)measure_mean_ns(after.measure));
    double own = distance(times->means[BEFORE], times->means[AFTER]);

    if (own < MINOR_SHARE * whole)
        return false;
    return own >= MAJOR_SHARE * whole || stands_above(after, before) || stands_above(before, after);
}

/* A culprit that only takes another's place within a reason is no change. */
static void consider(struct comparison *comparison, const struct pairing *pairing,
                     const struct measure_part *part)
{
    struct both_times reason = times_of(pairing, part, NULL);
    struct both_times cause = times_of(pairing, part, &comparison->device);

    if (has_changed(pairing, &reason) && has_changed(pairing, &cause))
        vec_push(&comparison->changes,
                 (struct change){
                     pairing, part, {(uint64_t)cause.means[BEFORE], (uint64_t)cause.means[AFTER]}});
}

static bool occurs_after(const struct comparison *comparison, const struct pairing *pairing,
                         const struct measure_part *part)
{
    vec_for_each (other, &pairing->measures[AFTER]->parts)
        if (is_same_cause(&comparison->device, part, other))
            return true;
    return false;
}

static int compare_changes(const void *a, const void *b)
{
    const struct change *left = a;
    const struct change *right = b;
    double left_ns = distance((double)left->ns[BEFORE], (double)left->ns[AFTER]);
    double right_ns = distance((double)right->ns[BEFORE], (double)right->ns[AFTER]);

    return (left_ns < right_ns) - (left_ns > right_ns);
}

void find_changes(struct comparison *comparison)
{
    vec_for_each (pairing, comparison_judged(comparison)) {
        if (!pairing_trend(pairing))
            continue;
        vec_for_each (part, &pairing->measures[AFTER]->parts)
            consider(comparison, pairing, part);
        vec_for_each (part, &pairing->measures[BEFORE]->parts)
            if (!occurs_after(comparison, pairing, part))
                consider(comparison, pairing, part);
    }
    vec_sort(&comparison->changes, compare_changes);
}
