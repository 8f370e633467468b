#include "stats/findings/waits.h"

#include "base/memory.h"
#include "explain/trouble.h"
#include "stats/findings/faults.h"

/* One wait is worth acting on from this long: behind another process, or for anything at all. */
#define RIVAL_STALL_NS (20 * NS_PER_MS)
#define STALL_NS (100 * NS_PER_MS)

/* A large sync, or a large call on a CPU, takes as long as it takes. */
#define OWN_WORK_NS NS_PER_S

/* Many short waits are worth acting on if they add up to this, and to a part of the window. */
#define STEADY_LOSS_NS (50 * NS_PER_MS)

enum {
    STEADY_PERCENT = 10,
    OWN_STEADY_PERCENT = 25,
    SLOWER_PERCENT = 10, /* with less effect on the mean, a rival does no harm */
    COMPARABLE_CALLS = 5,
    OUTLIER_FACTOR = 100, /* times the median call of its type */
    STEADY_OUTLIER_FACTOR = 20,
    MINOR_DIVISOR = 20, /* a finding with less than this part of the first one's time */
    MAX_SHOWN = 4,
    NEGLIGIBLE_DIVISOR = 100000,
};

struct suspicion {
    struct finding finding;
    const struct profile_cell *largest;
    const struct profile_group *group; /* of that cell */
    struct sums thread_ns;
};

typedef VEC(struct suspicion) suspicion_list;

static enum blame blame_of(const struct cause *cause)
{
    const struct cause *end = cause_chain_end(cause);

    if (cause->culprit.cgroup)
        return cgroup_contains(cause->culprit.cgroup, cause->victim->cgroup) ? BLAME_OWN_LIMIT
                                                                             : BLAME_OTHERS;
    if (cause_has_rival(cause))
        return BLAME_OTHERS;
    return cause->culprit.process || end->load_role == LOAD_OWN || cause->reason->stage == STAGE_CPU
               ? BLAME_OWN_LOAD
               : BLAME_OTHERS;
}

static bool is_same_application(const struct process *a, const struct process *b)
{
    return culprits_alike(&(struct culprit){a}, &(struct culprit){b});
}

/* Whether it comes down to work being done, rather than to something standing in the way. */
static bool is_service(const struct cause *cause)
{
    enum stage stage = cause_chain_end(cause)->reason->stage;

    return stage == STAGE_DEVICE || stage == STAGE_FLUSH || stage == STAGE_STACKING ||
           stage == STAGE_CPU || stage == STAGE_UNKNOWN || stage == STAGE_SLEEP;
}

/* One rival is one finding, whatever it held up. On a busy machine each wait for a CPU has another.
 */
static bool belong_together(const struct cause *a, const struct cause *b)
{
    bool for_cpu = a->reason->stage == STAGE_RUNQUEUE;

    if (!is_same_application(a->victim, b->victim) || blame_of(a) != blame_of(b) ||
        for_cpu != (b->reason->stage == STAGE_RUNQUEUE))
        return false;
    if (for_cpu)
        return a->reason == b->reason;
    if (!culprits_alike(&a->culprit, &b->culprit))
        return false;
    if (a->culprit.device)
        return is_service(a) == is_service(b);
    return culprit_is_known(&a->culprit) || a->reason == b->reason;
}

static void add_cell(suspicion_list *suspicions, const struct profile_group *group,
                     const struct profile_cell *cell)
{
    const struct cause *cause = &cell->worst->cause;
    size_t i = 0;

    while (i < suspicions->count &&
           !belong_together(&suspicions->items[i].largest->worst->cause, cause))
        i++;
    if (i == suspicions->count)
        vec_push(suspicions, (struct suspicion){.largest = cell, .group = group});

    struct suspicion *suspicion = &suspicions->items[i];
    struct waits_finding *waits = &suspicion->finding.waits;
    const struct cause *other = &suspicion->largest->worst->cause;

    sums_for_each (entry, &cell->thread_ns) {
        uint64_t *thread_ns = sums_at(&suspicion->thread_ns, entry->key);

        *thread_ns += entry->amount;
        waits->thread_ns = MAX(waits->thread_ns, *thread_ns);
        waits->several_victims |= ((const struct thread *)entry->key)->process != other->victim;
    }
    waits->several_culprits |= cause->culprit.process && other->culprit.process &&
                               cause->culprit.process != other->culprit.process;
    example_calls_merge(&suspicion->finding.calls, &cell->examples);
    if (cell->wall_ns > suspicion->largest->wall_ns) {
        suspicion->largest = cell;
        suspicion->group = group;
    }
}

/* A call may be in several of a group's cells, so only the one with the most is counted. */
static void count_calls(const struct profile *profile, struct suspicion *suspicion)
{
    struct waits_finding *waits = &suspicion->finding.waits;
    const struct cause *main = &suspicion->largest->worst->cause;
    struct {
        uint64_t calls;
        uint64_t ns;
    } hindered = {0}, unhindered = {0};

    vec_for_each (entry, &profile->groups) {
        const struct profile_group *group = *entry;
        bool is_alike = group->call_type == suspicion->group->call_type;
        uint64_t most = 0;
        uint64_t led = 0;

        if (!group->thread || !is_same_application(group->thread->process, main->victim) ||
            group->stuck != suspicion->group->stuck)
            continue;
        unhindered.calls += is_alike ? group->calls : 0;
        unhindered.ns += is_alike ? group->total_ns : 0;
        vec_for_each (cell, &group->cells) {
            bool belongs = belong_together(&cell->worst->cause, main);

            most = belongs ? MAX(most, cell->calls) : most;
            led += belongs ? cell->hindered_calls : 0;
            if (!is_alike)
                continue;
            unhindered.calls -= cell->hindered_calls;
            unhindered.ns -= cell->hindered_ns;
            hindered.calls += belongs ? cell->hindered_calls : 0;
            hindered.ns += belongs ? cell->hindered_ns : 0;
        }
        waits->calls += MAX(most, led);
    }
    /* Only a long wait for a CPU has a culprit, so there the slow calls would choose themselves. */
    if (hindered.calls >= COMPARABLE_CALLS && unhindered.calls >= COMPARABLE_CALLS &&
        main->reason->stage != STAGE_RUNQUEUE) {
        waits->hindered_ns = hindered.ns / hindered.calls;
        waits->unhindered_ns = unhindered.ns / unhindered.calls;
    }
}

static bool is_steady(const struct report *report, uint64_t lost_ns, unsigned percent)
{
    return lost_ns >= STEADY_LOSS_NS && lost_ns * 100 >= report->duration_ns * percent;
}

static bool is_outlier(const struct report *report, const struct waits_finding *waits)
{
    const struct histogram *latency = &report->profile.latency[waits->worst->call_type];
    const struct cause *end = cause_chain_end(&waits->worst->cause);
    uint64_t factor = is_steady(report, waits->thread_ns, OWN_STEADY_PERCENT)
                          ? STEADY_OUTLIER_FACTOR
                          : OUTLIER_FACTOR;

    return end->culprit.device && end->longest_ns >= 2 * RIVAL_STALL_NS &&
           end->longest_ns >= factor * histogram_percentile(latency, 50);
}

/* Any I/O takes time. That is worth saying only if it is very long, or something stood in the way.
 */
static bool is_worth_acting_on(const struct report *report, const struct finding *finding)
{
    const struct waits_finding *waits = &finding->waits;
    const struct cause *cause = &waits->worst->cause;
    const struct cause *end = cause_chain_end(cause);
    uint64_t longest_ns = finding->calls.ns[0];

    if (finding->kind == FINDING_STUCK_CALLS)
        return 2 * cause->total_ns >= waits->worst->call_ns || cause->total_ns >= STUCK_NS;
    if (waits->blame == BLAME_OTHERS && cause_has_rival(cause) &&
        cause->reason->stage != STAGE_RUNQUEUE)
        return longest_ns >= RIVAL_STALL_NS || is_steady(report, waits->thread_ns, STEADY_PERCENT);
    if (waits->blame == BLAME_OWN_LOAD && is_service(cause))
        return longest_ns >= OWN_WORK_NS;
    if (is_service(cause) && cause->reason->stage != STAGE_LOCK)
        return longest_ns >= OWN_WORK_NS || end->longest_ns >= STALL_NS ||
               is_outlier(report, waits);
    return longest_ns >= STALL_NS || is_steady(report, waits->thread_ns, OWN_STEADY_PERCENT);
}

static uint64_t bytes_moved(const struct report *report, const struct device *device,
                            const struct process *process)
{
    uint64_t bytes = 0;

    vec_for_each (user, &report->users.users)
        if ((*user)->device == device && is_same_application((*user)->process, process))
            bytes += (*user)->load.read_bytes + (*user)->load.write_bytes;
    return bytes;
}

/* Two that share a device wait behind each other. The one that loads it more is no victim. */
static bool is_aggressor(const struct report *report, const suspicion_list *suspicions,
                         const struct cause *cause)
{
    const struct cause *end = cause_chain_end(cause);

    if (!end->device || !culprits_equal(&end->culprit, &cause->culprit) ||
        end->load_role == LOAD_NOT_JUDGED || end->load_role == LOAD_DEVICE_SLOWED)
        return false;
    vec_for_each (suspicion, suspicions) {
        const struct cause *back = cause_chain_end(&suspicion->largest->worst->cause);

        if (back->device == end->device && cause_relation(back) == RELATION_STRANGER &&
            is_same_application(back->culprit.process, cause->victim) &&
            bytes_moved(report, end->device, cause->victim) >
                bytes_moved(report, end->device, back->victim))
            return true;
    }
    return false;
}

/* A command that failed or timed out has a finding of its own, which gets the slow calls too. */
static bool is_told_already(const struct report *report, const struct finding *finding)
{
    const struct cause *end = cause_chain_end(&finding->waits.worst->cause);
    struct finding *fault = end->bio ? fault_beneath(report, end->device) : NULL;

    if (!fault ||
        (!end->bio->error &&
         gravest_trouble(end->bio, end->reason->stage == STAGE_FLUSH).kind < TROUBLE_FAILURE))
        return false;
    example_calls_merge(&fault->calls, &finding->calls);
    return true;
}

static bool does_no_harm(const struct finding *finding)
{
    const struct waits_finding *waits = &finding->waits;

    return waits->hindered_ns * 100 < waits->unhindered_ns * (100 + SLOWER_PERCENT);
}

static int compare_most_lost_first(const void *a, const void *b)
{
    const struct finding *left = &((const struct suspicion *)a)->finding;
    const struct finding *right = &((const struct suspicion *)b)->finding;

    if (left->waits.thread_ns != right->waits.thread_ns)
        return left->waits.thread_ns < right->waits.thread_ns ? 1 : -1;
    return (left->calls.ids[0] > right->calls.ids[0]) - (left->calls.ids[0] < right->calls.ids[0]);
}

static suspicion_list gather(const struct profile *profile, enum finding_kind kind)
{
    suspicion_list suspicions = {0};

    vec_for_each (group, &profile->groups)
        vec_for_each (cell, &(*group)->cells)
            if ((*group)->stuck == (kind == FINDING_STUCK_CALLS) &&
                (cell->total_ns >= profile->total_ns / NEGLIGIBLE_DIVISOR ||
                 cell->total_ns >= RIVAL_STALL_NS))
                add_cell(&suspicions, *group, cell);
    vec_for_each (suspicion, &suspicions) {
        struct finding *finding = &suspicion->finding;
        const struct profile_example *worst = suspicion->largest->worst;

        finding->kind = kind;
        finding->culprit = worst->cause.culprit;
        finding->waits.worst = worst;
        finding->waits.blame = blame_of(&worst->cause);
        finding->waits.threads = suspicion->thread_ns.count;
        sums_free(&suspicion->thread_ns);
    }
    vec_sort(&suspicions, compare_most_lost_first);
    return suspicions;
}

static void find(struct report *report, enum finding_kind kind, bool self_inflicted)
{
    suspicion_list suspicions = gather(&report->profile, kind);
    uint64_t first_ns = 0;
    size_t shown = 0;

    vec_for_each (suspicion, &suspicions) {
        struct finding *finding = &suspicion->finding;
        const struct waits_finding *waits = &finding->waits;
        bool is_stuck = kind == FINDING_STUCK_CALLS;

        if (shown == MAX_SHOWN || waits->thread_ns < first_ns / MINOR_DIVISOR)
            break;
        if (waits->blame == BLAME_OTHERS && is_aggressor(report, &suspicions, &waits->worst->cause))
            finding->waits.blame = BLAME_OWN_LOAD;
        if ((!is_stuck && (waits->blame != BLAME_OTHERS) != self_inflicted) ||
            !is_worth_acting_on(report, finding))
            continue;
        count_calls(&report->profile, suspicion);
        if (!is_stuck && (does_no_harm(finding) || is_told_already(report, finding)))
            continue;
        /* The call that the text is about leads. */
        example_calls_add(&finding->calls, waits->worst->call_id, UINT64_MAX);
        vec_push(&report->findings, *finding);
        first_ns = shown++ ? first_ns : waits->thread_ns;
    }
    vec_free(&suspicions);
}

void find_stuck_calls(struct report *report)
{
    find(report, FINDING_STUCK_CALLS, false);
}

void find_waits(struct report *report, bool self_inflicted)
{
    find(report, FINDING_WAITS, self_inflicted);
}
