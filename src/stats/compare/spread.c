#include "stats/compare/spread.h"

/*
 * Neighbouring batches are not independent, and two runs differ by more than the parts of one. So
 * the bars are far higher than a textbook's; docs/profile.md has the false alarms that remain.
 */
#define STANDARD_ERRORS 5.0
#define FEW_BATCHES_PENALTY 24.0

enum {
    EXCEEDING_DIVISOR = 4, /* a quarter of the batches ... */
    EXCEEDING_FACTOR = 2,  /* ... at this many times the other trace's highest */
    MIN_EXCEEDING = 4,
};

double per_call_mean(struct per_call value)
{
    return (double)batched_total(value.amounts) / (double)value.measure->latency.count;
}

static double batch_mean(struct per_call value, size_t batch)
{
    return (double)value.amounts->in[batch] / (double)value.measure->counts.in[batch];
}

/* The variance of a ratio of sums, from its batches' residuals. */
static double variance_of_mean(struct per_call value)
{
    double mean = per_call_mean(value);
    double batches = (double)value.measure->batch_count;
    double count = (double)value.measure->latency.count;
    double squares = 0;

    for (size_t i = 0; i < value.measure->batch_count; i++) {
        double residual = (double)value.amounts->in[i] - mean * (double)value.measure->counts.in[i];

        squares += residual * residual;
    }
    return squares * batches / (batches - 1) / (count * count);
}

static bool is_higher_throughout(struct per_call high, struct per_call low)
{
    double freedom = (double)MIN(high.measure->batch_count, low.measure->batch_count) - 1;
    double difference = per_call_mean(high) - per_call_mean(low);

    if (freedom < 1)
        return false;

    double bar = STANDARD_ERRORS + FEW_BATCHES_PENALTY / (freedom * freedom);

    return difference * difference > bar * bar * (variance_of_mean(high) + variance_of_mean(low));
}

/* Trouble that comes and goes widens its own trace's spread, and would hide behind it. */
static bool is_higher_at_times(struct per_call high, struct per_call low)
{
    double highest = 0;
    size_t exceeding = 0;

    for (size_t i = 0; i < low.measure->batch_count; i++)
        highest = MAX(highest, batch_mean(low, i));
    for (size_t i = 0; i < high.measure->batch_count; i++)
        exceeding += batch_mean(high, i) > EXCEEDING_FACTOR * highest;
    return low.measure->batch_count >= MIN_EXCEEDING && exceeding >= MIN_EXCEEDING &&
           exceeding * EXCEEDING_DIVISOR >= high.measure->batch_count;
}

bool stands_above(struct per_call high, struct per_call low)
{
    return per_call_mean(high) > per_call_mean(low) &&
           (is_higher_throughout(high, low) || is_higher_at_times(high, low));
}
