/* Findings from the slowest calls, grouped by who waited, for what, and behind whom. */
#include "stats/findings/findings.h"

#include "explain/phrases.h"
#include "stats/report.h"

enum {
    MAX_GROUPS_SHOWN = 4,
    MINOR_GROUP_DIVISOR = 1000, /* a group with less than this part of the worst one's weight */
};

struct group {
    const struct call_summary *slowest;
    bool several_processes;
    bool several_culprits;
    uint64_t count;
    uint64_t total_ns;
    double weight; /* the sum of squares: a few long stalls matter more than many short ones */
    uint64_t ids[MAX_EXAMPLE_CALLS];
};

typedef VEC(struct group) group_list;

static const char *const activities[STAGE_COUNT] = {
    [STAGE_CPU] = "running in the kernel",
    [STAGE_RUNQUEUE] = "waiting for a CPU",
    [STAGE_LOCK] = "waiting for a lock",
    [STAGE_JOURNAL] = "waiting for the journal",
    [STAGE_MEMORY] = "held back by dirty-page limits or reclaim",
    [STAGE_PEER] = "waiting for another process",
    [STAGE_THROTTLE] = "throttled",
    [STAGE_STACKING] = "waiting inside dm or md",
    [STAGE_QUEUE] = "waiting in the block queue",
    [STAGE_DEVICE] = "waiting for the device",
    [STAGE_FLUSH] = "waiting for cache flushes",
    [STAGE_SLEEP] = "asleep for reasons outside the block layer",
    [STAGE_UNKNOWN] = "in ways that the trace does not explain",
};

static bool is_stuck(const struct call_summary *call)
{
    return call->pending && call->total_ns >= STUCK_NS;
}

/* Processes go by name, so that a database's many workers make one finding. */
static bool same_culprit(const struct culprit *a, const struct culprit *b)
{
    if (a->process && b->process)
        return strcmp(a->process->comm, b->process->comm) == 0;
    return a->process == b->process && a->device == b->device && a->cgroup == b->cgroup;
}

/* On a busy machine, a different process has the CPU each time. */
static bool belong_together(const struct call_summary *a, const struct call_summary *b)
{
    return a->cause == b->cause && strcmp(a->process->comm, b->process->comm) == 0 &&
           (a->cause == STAGE_RUNQUEUE || same_culprit(&a->culprit, &b->culprit));
}

static struct group *group_for(group_list *groups, const struct call_summary *call)
{
    vec_for_each (group, groups)
        if (belong_together(group->slowest, call))
            return group;
    return vec_push(groups, (struct group){call}) ? &groups->items[groups->count - 1] : NULL;
}

static int compare_worst_first(const void *a, const void *b)
{
    const struct group *first = a;
    const struct group *second = b;

    return (first->weight < second->weight) - (first->weight > second->weight);
}

static bool group_calls(const struct call_stats *calls, bool stuck, group_list *groups)
{
    vec_for_each (rank, &calls->slowest.ranks) {
        const struct call_summary *call = rank->item;

        if (is_stuck(call) != stuck)
            continue;

        struct group *group = group_for(groups, call);

        if (!group)
            return false;
        if (group->count < MAX_EXAMPLE_CALLS)
            group->ids[group->count] = call->id;
        group->count++;
        group->total_ns += call->total_ns;
        group->weight += (double)call->total_ns * (double)call->total_ns;
        group->several_culprits |= call->culprit.process != group->slowest->culprit.process;
        group->several_processes |= call->process != group->slowest->process;
    }
    vec_sort(groups, compare_worst_first);
    return true;
}

static void append_culprit(struct finding *finding, const struct call_summary *call)
{
    const struct culprit *culprit = &call->culprit;

    if (culprit->process == call->process)
        finding_append(finding, ", behind its own work");
    else if (culprit->process)
        finding_append(finding, ", behind %s", phrase_process(culprit->process).text);
    else if (culprit->device)
        finding_append(finding, call->cause == STAGE_DEVICE ? " %s" : " on %s",
                       culprit->device->name);
    else if (culprit->cgroup && culprit->cgroup->path)
        finding_append(finding, " by the cgroup %s", culprit->cgroup->path);
}

static void append_slowest(struct finding *finding, const struct group *group)
{
    const struct call_summary *call = group->slowest;

    finding_append(finding, ". %s %s%s%s", group->count > 1 ? "The slowest was" : "It was",
                   name_of(&call_type_names, call->type), call->path[0] ? " on " : "", call->path);
    if (group->count > 1)
        finding_append(finding, ", at %s", format_duration(call->total_ns).text);
    finding_append(finding, ". %s", call->verdict);
}

static bool describe_group(const struct call_stats *calls, const struct group *group,
                           finding_list *findings)
{
    const struct call_summary *call = group->slowest;
    struct finding *finding = finding_add(
        findings, is_stuck(call) ? "pending" : name_of(&stage_names, call->cause), "%s",
        group->several_processes ? call->process->comm : phrase_process(call->process).text);

    if (!finding)
        return false;
    if (is_stuck(call))
        finding_append(finding, " was still stuck in %s when the trace ended, after %s,",
                       phrase_count(group->count, "call", "calls").text,
                       format_duration(call->total_ns).text);
    else if (calls->slow_count > MAX_SLOW_CALLS)
        finding_append(finding, " spent %s in %s of the %s slowest calls,",
                       format_duration(group->total_ns).text, format_count(group->count).text,
                       format_count(MAX_SLOW_CALLS).text);
    else
        finding_append(finding, " spent %s in %s,", format_duration(group->total_ns).text,
                       phrase_count(group->count, "slow call", "slow calls").text);
    finding_append(finding, " mostly %s", activities[call->cause]);
    append_culprit(finding, call);
    if (group->several_culprits && call->culprit.process)
        finding_append(finding, " and others");
    append_slowest(finding, group);
    finding->advice = call->advice;
    finding->culprit = call->culprit;
    finding->call_count = MIN(group->count, MAX_EXAMPLE_CALLS);
    memcpy(finding->calls, group->ids, sizeof(group->ids));
    return true;
}

static bool find_groups(const struct report *report, bool stuck, finding_list *findings)
{
    group_list groups = {0};
    bool allocated = group_calls(&report->calls, stuck, &groups);

    for (size_t i = 0; allocated && i < MIN(groups.count, MAX_GROUPS_SHOWN); i++)
        if (groups.items[i].weight >= groups.items[0].weight / MINOR_GROUP_DIVISOR)
            allocated = describe_group(&report->calls, &groups.items[i], findings);
    vec_free(&groups);
    return allocated;
}

bool find_stuck_calls(const struct report *report, finding_list *findings)
{
    return find_groups(report, true, findings);
}

bool find_slow_calls(const struct report *report, finding_list *findings)
{
    const struct call_stats *calls = &report->calls;

    if (calls->count && !calls->slow_count)
        return finding_add(findings, "no_slow_calls", "Of %s, none took as long as %s.",
                           phrase_count(calls->count, "call", "calls").text,
                           format_duration(SLOW_CALL_NS).text);
    return find_groups(report, false, findings);
}
