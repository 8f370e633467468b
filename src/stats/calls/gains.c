#include "stats/calls/gains.h"

enum {
    MAX_VICTIMS = 256,
    MAX_BURDENS = 512,
    MAX_BURDENS_OF_VICTIM = 32,
    MAIN_DIVISOR = 4, /* with this part of a call, a culprit may be behind its other queueing */
};

/* The calls that waited behind one culprit. */
struct burden {
    struct culprit culprit;
    uint64_t total_ns;
    uint64_t call_ns; /* in the call that is being added */
    struct histogram with;
    struct histogram without;
};

/* An application's calls of one type. */
struct victim_calls {
    const struct process *process;
    uint8_t call_type;
    struct histogram latency;
    VEC(struct burden) burdens;
    struct victim_calls *same_hash;
};

static struct victim_calls *victim_for(struct gains *gains, const struct call *call)
{
    const struct process *process = call->thread->process;
    uint64_t hash;

    memcpy(&hash, process->comm, sizeof(hash));
    hash = hash * CALL_TYPE_COUNT + call->type;

    struct victim_calls *first = map_get(&gains->by_hash, hash);

    for (struct victim_calls *victim = first; victim; victim = victim->same_hash)
        if (victim->call_type == call->type &&
            culprits_alike(&(struct culprit){victim->process}, &(struct culprit){process}))
            return victim;
    if (gains->victims.count == MAX_VICTIMS)
        return NULL;

    struct victim_calls *victim = xmalloc(sizeof(*victim));

    *victim = (struct victim_calls){process, call->type, .same_hash = first};
    map_put(&gains->by_hash, hash, victim);
    vec_push(&gains->victims, victim);
    return victim;
}

/* A kernel thread that has the CPU or a lock is mostly working for the victim itself. */
static bool could_be_removed(const struct cause *cause)
{
    if (!cause->culprit.process)
        return cause->culprit.cgroup;
    if (cause_relation(cause) == RELATION_KERNEL)
        return stage_group(cause->reason->stage) != GROUP_ABOVE_BLOCK;
    return cause_relation(cause) == RELATION_STRANGER && cause->reason->stage != STAGE_PEER;
}

static bool is_queueing(const struct cause *cause)
{
    enum stage stage = cause_chain_end(cause)->reason->stage;

    return stage == STAGE_RUNQUEUE || stage_group(stage) == GROUP_BLOCK_QUEUE;
}

/* A culprit lengthens queues in which another is named, or nobody. */
static uint64_t other_queueing_ns(const struct explanation *explanation,
                                  const struct burden *burden)
{
    uint64_t ns = 0;

    if (burden->call_ns < explanation->total_ns / MAIN_DIVISOR)
        return 0;
    vec_for_each (cause, &explanation->breakdown.causes)
        if (is_queueing(cause) &&
            !(could_be_removed(cause) && culprits_alike(&cause->culprit, &burden->culprit)))
            ns += cause->total_ns;
    return ns;
}

static struct burden *burden_for(struct gains *gains, struct victim_calls *victim,
                                 const struct culprit *culprit)
{
    vec_for_each (burden, &victim->burdens)
        if (culprits_alike(&burden->culprit, culprit))
            return burden;
    if (gains->burden_count == MAX_BURDENS || victim->burdens.count == MAX_BURDENS_OF_VICTIM)
        return NULL;
    gains->burden_count++;
    vec_push(&victim->burdens, (struct burden){*culprit});
    return &victim->burdens.items[victim->burdens.count - 1];
}

static void on_explained(void *context, struct call *call, const struct explanation *explanation)
{
    struct gains *gains = context;
    struct victim_calls *victim = victim_for(gains, call);
    bool is_burdened = false;
    bool is_left_out = false;

    if (!victim) {
        gains->left_out_calls++;
        return;
    }
    histogram_add(&victim->latency, explanation->total_ns);
    vec_for_each (cause, &explanation->breakdown.causes) {
        if (!could_be_removed(cause))
            continue;

        struct burden *burden = burden_for(gains, victim, &cause->culprit);

        if (burden)
            burden->call_ns += cause->total_ns;
        is_burdened = true;
        is_left_out |= !burden;
    }
    if (!is_burdened)
        return;
    gains->left_out_calls += is_left_out;
    vec_for_each (burden, &victim->burdens) {
        if (!burden->call_ns)
            continue;
        burden->call_ns += other_queueing_ns(explanation, burden);
        histogram_add(&burden->with, explanation->total_ns);
        histogram_add(&burden->without, explanation->total_ns - burden->call_ns);
        burden->total_ns += burden->call_ns;
        burden->call_ns = 0;
    }
}

void gains_observe(struct gains *gains, struct profile *profile)
{
    *gains = (struct gains){0};
    profile_listen(profile, on_explained, gains);
}

/* The p99 of the calls, with those of the burden replaced by their shorter selves. */
static uint64_t p99_without(const struct histogram *latency, const struct burden *burden)
{
    uint64_t low_ns = 0;
    uint64_t high_ns = latency->max;

    while (low_ns < high_ns) {
        uint64_t middle_ns = high_ns - (high_ns - low_ns) / 2;
        uint64_t below = histogram_count_below(latency, middle_ns) -
                         histogram_count_below(&burden->with, middle_ns) +
                         histogram_count_below(&burden->without, middle_ns);

        if (below * 100 >= latency->count * 99)
            high_ns = middle_ns - 1;
        else
            low_ns = middle_ns;
    }
    return low_ns;
}

static int compare_gains(const void *a, const void *b)
{
    uint64_t left_ns = ((const struct gain *)a)->behind_ns;
    uint64_t right_ns = ((const struct gain *)b)->behind_ns;

    return (left_ns < right_ns) - (left_ns > right_ns);
}

gain_list gains_estimate(const struct gains *gains)
{
    gain_list list = {0};

    vec_for_each (entry, &gains->victims) {
        const struct victim_calls *victim = *entry;
        const struct histogram *latency = &victim->latency;
        uint64_t p99_ns = histogram_percentile(latency, 99);

        vec_for_each (burden, &victim->burdens) {
            uint64_t without_ns = MIN(p99_without(latency, burden), p99_ns);

            vec_push(&list, (struct gain){victim->process, victim->call_type, burden->culprit,
                                          latency->count, burden->total_ns, histogram_mean(latency),
                                          p99_ns, p99_ns - without_ns});
        }
    }
    vec_sort(&list, compare_gains);
    return list;
}

void gains_free(struct gains *gains)
{
    vec_for_each (victim, &gains->victims) {
        vec_for_each (burden, &(*victim)->burdens) {
            histogram_free(&burden->with);
            histogram_free(&burden->without);
        }
        vec_free(&(*victim)->burdens);
        histogram_free(&(*victim)->latency);
        free(*victim);
    }
    vec_free(&gains->victims);
    map_free(&gains->by_hash);
}
