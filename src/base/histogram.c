#include "base/histogram.h"

#include <stdlib.h>

#include "base/macros.h"

/* Row 0 holds the values below HISTOGRAM_STEPS exactly. */
static unsigned bucket_of(uint64_t value)
{
    if (value < HISTOGRAM_STEPS)
        return (unsigned)value;

    unsigned shift = 63 - (unsigned)__builtin_clzll(value) - HISTOGRAM_STEP_BITS;

    return shift * HISTOGRAM_STEPS + (unsigned)(value >> shift);
}

static uint64_t bucket_middle(unsigned bucket)
{
    if (bucket < HISTOGRAM_STEPS)
        return bucket;

    unsigned shift = bucket / HISTOGRAM_STEPS - 1;

    return ((uint64_t)(HISTOGRAM_STEPS + bucket % HISTOGRAM_STEPS) << shift) + (1ULL << shift) / 2;
}

static uint64_t bucket_count(const struct histogram *histogram, unsigned bucket)
{
    const uint64_t *row = histogram->rows[bucket / HISTOGRAM_STEPS];

    return row ? row[bucket % HISTOGRAM_STEPS] : 0;
}

bool histogram_add(struct histogram *histogram, uint64_t value)
{
    unsigned bucket = bucket_of(value);
    uint64_t **row = &histogram->rows[bucket / HISTOGRAM_STEPS];

    if (UNLIKELY(!*row)) {
        *row = calloc(HISTOGRAM_STEPS, sizeof(**row));
        if (!*row)
            return false;
    }
    (*row)[bucket % HISTOGRAM_STEPS]++;
    if (!histogram->count++ || value < histogram->min)
        histogram->min = value;
    histogram->max = MAX(histogram->max, value);
    histogram->sum += (double)value;
    return true;
}

uint64_t histogram_mean(const struct histogram *histogram)
{
    if (!histogram->count)
        return 0;

    double mean = histogram->sum / (double)histogram->count + 0.5;

    return mean < (double)histogram->max ? (uint64_t)mean : histogram->max;
}

uint64_t histogram_percentile(const struct histogram *histogram, double percent)
{
    double rank = (double)histogram->count * percent / 100;
    uint64_t seen = 0;

    for (unsigned bucket = bucket_of(histogram->min); bucket <= bucket_of(histogram->max);
         bucket++) {
        seen += bucket_count(histogram, bucket);
        if ((double)seen >= rank)
            return MIN(MAX(bucket_middle(bucket), histogram->min), histogram->max);
    }
    return histogram->max;
}

uint64_t histogram_count_below(const struct histogram *histogram, uint64_t limit)
{
    uint64_t count = 0;

    for (unsigned bucket = bucket_of(histogram->min); bucket < bucket_of(limit); bucket++)
        count += bucket_count(histogram, bucket);
    return count;
}

void histogram_free(struct histogram *histogram)
{
    for (unsigned row = 0; row < HISTOGRAM_ROWS; row++)
        free(histogram->rows[row]);
    *histogram = (struct histogram){0};
}
