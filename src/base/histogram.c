#include "base/histogram.h"

#include "base/memory.h"

enum {
    FEWEST_WAITING = 16,
    MOST_WAITING = 2048,
};

static uint64_t bucket_middle(unsigned bucket)
{
    if (bucket < HISTOGRAM_STEPS)
        return bucket;

    unsigned shift = bucket / HISTOGRAM_STEPS - 1;

    return ((uint64_t)(HISTOGRAM_STEPS + bucket % HISTOGRAM_STEPS) << shift) + (1ULL << shift) / 2;
}

static inline void add_to_bucket(struct histogram *histogram, unsigned bucket, uint64_t count)
{
    uint64_t **row = &histogram->rows[bucket / HISTOGRAM_STEPS];

    if (UNLIKELY(!*row))
        *row = xcalloc(HISTOGRAM_STEPS, sizeof(uint64_t));
    (*row)[bucket % HISTOGRAM_STEPS] += count;
}

static void count_waiting(struct histogram *histogram)
{
    for (size_t i = 0; i < histogram->waiting_count; i++)
        add_to_bucket(histogram, histogram->waiting[i], 1);
    histogram->waiting_count = 0;
}

void histogram_make_room(struct histogram *histogram)
{
    if (histogram->waiting_capacity == MOST_WAITING) {
        count_waiting(histogram);
        return;
    }
    histogram->waiting_capacity = MAX(2 * histogram->waiting_capacity, FEWEST_WAITING);
    histogram->waiting =
        xreallocarray(histogram->waiting, histogram->waiting_capacity, sizeof(*histogram->waiting));
}

uint64_t histogram_bucket_count(const struct histogram *histogram, unsigned bucket)
{
    /* This changes no result, and a histogram that has been added to is no constant. */
    if (histogram->waiting_count)
        count_waiting((struct histogram *)histogram);

    const uint64_t *row = histogram->rows[bucket / HISTOGRAM_STEPS];

    return row ? row[bucket % HISTOGRAM_STEPS] : 0;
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

    if (rank > (double)histogram->count - 1)
        return histogram->max;
    for (unsigned bucket = histogram_bucket(histogram->min);
         bucket <= histogram_bucket(histogram->max); bucket++) {
        seen += histogram_bucket_count(histogram, bucket);
        if ((double)seen >= rank)
            return MIN(MAX(bucket_middle(bucket), histogram->min), histogram->max);
    }
    return histogram->max;
}

uint64_t histogram_count_between(const struct histogram *histogram, uint64_t from, uint64_t limit)
{
    unsigned end = MIN(histogram_bucket(limit), histogram_bucket(histogram->max) + 1);
    uint64_t count = 0;

    for (unsigned bucket = histogram_bucket(MAX(from, histogram->min)); bucket < end; bucket++)
        count += histogram_bucket_count(histogram, bucket);
    return count;
}

uint64_t histogram_count_below(const struct histogram *histogram, uint64_t limit)
{
    return histogram_count_between(histogram, 0, limit);
}

void histogram_free(struct histogram *histogram)
{
    for (unsigned row = 0; row < HISTOGRAM_ROWS; row++)
        free(histogram->rows[row]);
    free(histogram->waiting);
    *histogram = (struct histogram){0};
}
