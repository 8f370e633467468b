#include "stats/stall_counts.h"

#include <xxhash.h>

#include "base/units.h"

#define OTHER "other"

/* Far longer than between two scrapes, so that a series is seen whole before it makes way. */
#define STALE_NS (3600 * NS_PER_S)

static uint64_t key_of(const struct stall_series *series)
{
    const char *const labels[] = {series->reason->id, series->culprit_kind, series->cgroup,
                                  series->culprit};
    uint64_t key = 0;

    for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
        key = XXH3_64bits_withSeed(labels[i], strlen(labels[i]), key);
    return key;
}

static void free_series(struct stall_series *series)
{
    free(series->cgroup);
    free(series->culprit);
    free(series);
}

static bool make_room(struct stall_counts *counts, uint64_t now_ns)
{
    if (counts->series.count < counts->max_series)
        return true;
    vec_for_each (series, &counts->series) {
        if ((*series)->latest_ns + STALE_NS < now_ns) {
            free_series(map_remove(&counts->by_labels, key_of(*series)));
            *series = counts->series.items[--counts->series.count];
            return true;
        }
    }
    return false;
}

static struct stall_series *series_for(struct stall_counts *counts, struct stall_series labels)
{
    struct stall_series *series = map_get(&counts->by_labels, key_of(&labels));

    if (!series && !make_room(counts, labels.latest_ns)) {
        labels.cgroup = labels.culprit = OTHER;
        series = map_get(&counts->by_labels, key_of(&labels));
    }
    if (series)
        return series;
    series = xmalloc(sizeof(*series));
    *series = labels;
    series->cgroup = xstrdup(labels.cgroup);
    series->culprit = xstrdup(labels.culprit);
    vec_push(&counts->series, series);
    map_put(&counts->by_labels, key_of(series), series);
    return series;
}

void stall_counts_add(struct stall_counts *counts, const struct stall *stall)
{
    const struct cause *cause = stall->explanation->main;
    const struct cgroup *cgroup = stall->call->thread->process->cgroup;
    const char *kind = culprit_kind(&cause->culprit);
    const char *name = culprit_name(&cause->culprit);
    uint64_t now_ns = stall->start_ns + stall->total_ns;
    struct stall_series *series =
        series_for(counts, (struct stall_series){cause->reason, kind ? kind : "none",
                                                 cgroup && cgroup->path ? cgroup->path : "",
                                                 (char *)(name ? name : ""), .latest_ns = now_ns});

    series->count += !stall->reported_ns;
    series->total_ns += stall->total_ns - MIN(stall->total_ns, stall->reported_ns);
    series->latest_ns = now_ns;
}

void stall_counts_free(struct stall_counts *counts)
{
    vec_for_each (series, &counts->series)
        free_series(*series);
    vec_free(&counts->series);
    map_free(&counts->by_labels);
}
