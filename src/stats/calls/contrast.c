#include "stats/calls/contrast.h"

/* A reason's time behind one culprit, an application's processes counting as one. */
struct part {
    const struct profile_cell *largest;
    uint64_t largest_ns;
    uint64_t ns;
    bool several;
};

typedef VEC(struct part) part_list;

static void add_part(part_list *parts, const struct profile_cell *cell, uint64_t ns)
{
    if (!ns)
        return;
    vec_for_each (part, parts) {
        if (part->largest->reason != cell->reason ||
            !culprits_alike(&part->largest->culprit, &cell->culprit))
            continue;
        part->ns += ns;
        part->several |= !culprits_equal(&part->largest->culprit, &cell->culprit);
        if (ns > part->largest_ns) {
            part->largest = cell;
            part->largest_ns = ns;
        }
        return;
    }
    vec_push(parts, (struct part){cell, ns, ns});
}

static int compare_parts(const void *a, const void *b)
{
    const struct part *left = a;
    const struct part *right = b;
    int order = strcmp(left->largest->reason->id, right->largest->reason->id);

    return order ? order : (left->ns < right->ns) - (left->ns > right->ns);
}

/* Frees the list. */
static struct leading_cause leader_of(part_list *parts)
{
    struct leading_cause leader = {0};
    const struct part *first = NULL; /* of the present reason, and so its largest */
    uint64_t total_ns = 0;
    double share = 0;

    vec_sort(parts, compare_parts);
    vec_for_each (part, parts)
        total_ns += part->ns;
    vec_for_each (part, parts) {
        if (!first || first->largest->reason != part->largest->reason) {
            first = part;
            share = 0;
        }
        share += (double)part->ns / (double)total_ns;
        if (share > leader.share)
            leader = (struct leading_cause){
                .reason = first->largest->reason,
                .share = MIN(share, 1),
                .culprit = first->largest->culprit,
                .culprit_share = (double)first->ns / (double)total_ns,
                .several = first->several,
                .example_id = first->largest->examples.ids[0],
            };
    }
    vec_free(parts);
    return leader;
}

static struct contrast contrast_of(const struct profile *profile, uint8_t type)
{
    const struct histogram *latency = &profile->latency[type];
    struct contrast contrast = {type, latency->count, .p50_ns = histogram_percentile(latency, 50),
                                .p99_ns = histogram_percentile(latency, 99)};
    /* The histogram's next step, so that the median call itself is typical. */
    uint64_t slower_ns = histogram_step_end(contrast.p50_ns);
    part_list typical = {0};
    part_list tail = {0};

    vec_for_each (entry, &profile->groups) {
        const struct profile_group *group = *entry;

        if (group->call_type != type)
            continue;
        contrast.total_ns += group->total_ns;
        vec_for_each (cell, &group->cells) {
            uint64_t above_ns = profile_cell_time_above(profile, group, cell, slower_ns);

            contrast.wall_ns += cell->wall_ns;
            add_part(&typical, cell, cell->total_ns - MIN(above_ns, cell->total_ns));
            add_part(&tail, cell, profile_cell_time_above(profile, group, cell, contrast.p99_ns));
        }
    }
    contrast.typical = leader_of(&typical);
    contrast.tail = leader_of(&tail);
    return contrast;
}

static int compare_contrasts(const void *a, const void *b)
{
    const struct contrast *left = a;
    const struct contrast *right = b;

    if (left->wall_ns != right->wall_ns)
        return left->wall_ns < right->wall_ns ? 1 : -1;
    return left->call_type - right->call_type;
}

void profile_contrasts(const struct profile *profile, struct contrasts *contrasts)
{
    contrasts->count = 0;
    for (unsigned type = 0; type < CALL_TYPE_COUNT; type++)
        if (profile->latency[type].count)
            contrasts->items[contrasts->count++] = contrast_of(profile, (uint8_t)type);
    qsort(contrasts->items, contrasts->count, sizeof(struct contrast), compare_contrasts);
}
