#include "base/histogram.h"

#include "base/memory.h"

static uint64_t bucket_middle(unsigned bucket)
{
    if (bucket < HISTOGRAM_STEPS)
        return bucket;

    unsigned shift = bucket / HISTOGRAM_STEPS - 1;

    return ((uint64_t)(HISTOGRAM_STEPS + bucket % HISTOGRAM_STEPS) << shift) + (1ULL << shift) / 2;
}

uint64_t histogram_bucket_count(const struct histogram *histogram, unsigned bucket)
{
    const uint64_t *row = histogram->rows[bucket / HISTOGRAM_STEPS];
    uint64_t count = row ? row[bucket % HISTOGRAM_STEPS] : 0;

    for (size_t i = 0; i < histogram->waiting_count; i++)
        count += histogram->waiting[i] == bucket;
    return count;
}

static inline void add_to_bucket(struct histogram *histogram, unsigned bucket, uint64_t count)
{
    uint64_t **row = &histogram->rows[bucket / HISTOGRAM_STEPS];

    if (UNLIKELY(!*row))
        *row = xcalloc(HISTOGRAM_STEPS, sizeof(uint64_t));
    (*row)[bucket % HISTOGRAM_STEPS] += count;
}

void histogram_count_waiting(struct histogram *histogram)
{
    for (size_t i = 0; i < histogram->waiting_count; i++)
        add_to_bucket(histogram, histogram->waiting[i], 1);
    histogram->waiting_count = 0;
}

void histogram_merge(struct histogram *histogram, const struct histogram *other)
{
    if (!other->count)
        return;
    for (unsigned bucket = histogram_bucket(other->min); bucket <= histogram_bucket(other->max);
         bucket++) {
        uint64_t count = histogram_bucket_count(other, bucket);

        if (count)
            add_to_bucket(histogram, bucket, count);
    }
    histogram->min = histogram->count ? MIN(histogram->min, other->min) : other->min;
    histogram->max = MAX(histogram->max, other->max);
    histogram->count += other->count;
    histogram->sum += other->sum;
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
    uint64_t may_wait = 0; /* a bit for each step that a waiting value has, in whichever row */

    for (size_t i = 0; i < histogram->waiting_count; i++)
        may_wait |= 1ULL << histogram->waiting[i] % HISTOGRAM_STEPS;
    for (unsigned bucket = histogram_bucket(histogram->min);
         bucket <= histogram_bucket(histogram->max); bucket++) {
        const uint64_t *row = histogram->rows[bucket / HISTOGRAM_STEPS];

        if (may_wait >> bucket % HISTOGRAM_STEPS & 1)
            seen += histogram_bucket_count(histogram, bucket);
        else if (row)
            seen += row[bucket % HISTOGRAM_STEPS];
        if ((double)seen >= rank)
            return MIN(MAX(bucket_middle(bucket), histogram->min), histogram->max);
    }
    return histogram->max;
}

uint64_t histogram_count_below(const struct histogram *histogram, uint64_t limit)
{
    uint64_t count = 0;

    for (unsigned bucket = histogram_bucket(histogram->min); bucket < histogram_bucket(limit);
         bucket++)
        count += histogram_bucket_count(histogram, bucket);
    return count;
}

void histogram_free(struct histogram *histogram)
{
    for (unsigned row = 0; row < HISTOGRAM_ROWS; row++)
        free(histogram->rows[row]);
    *histogram = (struct histogram){0};
}
