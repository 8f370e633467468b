#include "stats/compare/measure.h"

/* Past this many parts, further culprits are not told apart. */
enum {
    MAX_PARTS = 96
};

struct measure *measure_new(const char *subject, const char *what)
{
    struct measure *measure = xcalloc(1, sizeof(*measure));

    measure->subject = subject ? xstrdup(subject) : NULL;
    measure->what = what;
    measure->first_ns = NO_TIME;
    return measure;
}

void measure_free(struct measure *measure)
{
    vec_for_each (part, &measure->parts)
        free(part->culprit);
    vec_free(&measure->parts);
    histogram_free(&measure->latency);
    free(measure->subject);
    free(measure);
}

static void join_pairs(struct batched *amounts)
{
    struct batched joined = {0};

    for (size_t i = 0; i < MAX_BATCHES; i++)
        joined.in[i / 2] += amounts->in[i];
    *amounts = joined;
}

static RARELY_CALLED void begin_batch(struct measure *measure)
{
    if (measure->batch_count == MAX_BATCHES) {
        join_pairs(&measure->counts);
        join_pairs(&measure->ns);
        for (size_t i = 0; i < LATENCY_DOUBLINGS; i++)
            join_pairs(&measure->doublings[i]);
        vec_for_each (part, &measure->parts)
            join_pairs(&part->ns);
        measure->batch_count /= 2;
        measure->batch_ns = MAX(measure->total_ns / measure->batch_count, 1);
    }
    measure->batch_count++;
}

void measure_add(struct measure *measure, uint64_t start_ns, uint64_t ns, uint64_t bytes)
{
    if (!measure->batch_count || measure->ns.in[measure->batch_count - 1] >= measure->batch_ns)
        begin_batch(measure);

    size_t batch = measure->batch_count - 1;

    measure->counts.in[batch]++;
    measure->ns.in[batch] += ns;
    measure->doublings[highest_bit(ns)].in[batch]++;
    histogram_add(&measure->latency, ns);
    measure->total_ns += ns;
    measure->bytes += bytes;
    measure->first_ns = MIN(measure->first_ns, start_ns);
    measure->last_ns = MAX(measure->last_ns, start_ns + ns);
}

void measure_add_part(struct measure *measure, const struct reason *reason, enum stage stage,
                      const char *culprit_kind, const char *culprit, uint64_t ns)
{
    size_t batch = measure->batch_count - 1;

    vec_for_each (part, &measure->parts) {
        if (part->reason == reason && part->stage == stage && same_name(part->culprit, culprit)) {
            part->ns.in[batch] += ns;
            return;
        }
    }
    if (culprit && measure->parts.count >= MAX_PARTS) {
        measure_add_part(measure, reason, stage, NULL, NULL, ns);
        return;
    }

    struct measure_part part = {reason, stage, culprit ? culprit_kind : NULL,
                                culprit ? xstrdup(culprit) : NULL};

    part.ns.in[batch] = ns;
    vec_push(&measure->parts, part);
}

uint64_t batched_total(const struct batched *amounts)
{
    uint64_t total = 0;

    for (size_t i = 0; i < MAX_BATCHES; i++)
        total += amounts->in[i];
    return total;
}

void batched_add(struct batched *amounts, const struct batched *more)
{
    for (size_t i = 0; i < MAX_BATCHES; i++)
        amounts->in[i] += more->in[i];
}

struct batched measure_counts_from(const struct measure *measure, unsigned bit)
{
    struct batched counts = {0};

    for (; bit < LATENCY_DOUBLINGS; bit++)
        batched_add(&counts, &measure->doublings[bit]);
    return counts;
}
