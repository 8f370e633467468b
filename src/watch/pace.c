#include "watch/pace.h"

#include "base/macros.h"
#include "base/units.h"

#define FINEST_BIO_NS NS_PER_MS
#define CALM_NS NS_PER_S
#define CPU_PERIOD_NS (10 * NS_PER_S)

enum {
    MOST_EVENTS = 4000, /* a second */
    FEW_EVENTS = MOST_EVENTS / 4,
    MOST_BACKOFF = 64,
};

static void keep_limits_in_step(struct pace *pace)
{
    struct fact_limits *limits = &pace->limits;
    uint64_t finest_ns = FINEST_BIO_NS * (pace->min_ns / pace->wanted_min_ns);

    limits->call_ns = call_limit_for(pace->min_ns);
    limits->bio_ns = MIN(MAX(limits->bio_ns, finest_ns), pace->min_ns / 2);
}

void pace_start(struct pace *pace, uint64_t now_ns, uint64_t cpu_used_ns)
{
    pace->min_ns = pace->wanted_min_ns;
    pace->counted_from_ns = pace->cpu_from_ns = now_ns;
    pace->cpu_used_ns = cpu_used_ns;
    keep_limits_in_step(pace);
}

/* A flood is met at once, and detail comes back slowly. */
static void mind_events(struct pace *pace, uint64_t now_ns)
{
    uint64_t period_ns = now_ns - pace->counted_from_ns;

    if (pace->events > MOST_EVENTS / 4 && pace->events * NS_PER_S > MOST_EVENTS * period_ns)
        pace->limits.bio_ns *= 2;
    else if (period_ns < CALM_NS)
        return;
    else if (pace->events * NS_PER_S < FEW_EVENTS * period_ns)
        pace->limits.bio_ns /= 2;
    pace->counted_from_ns = now_ns;
    pace->events = 0;
}

static void mind_cpu(struct pace *pace, uint64_t now_ns, uint64_t cpu_used_ns)
{
    uint64_t period_ns = now_ns - pace->cpu_from_ns;

    if (period_ns < CPU_PERIOD_NS)
        return;

    double share = (double)(cpu_used_ns - pace->cpu_used_ns) / (double)period_ns;

    if (share > pace->cpu_share && pace->min_ns < MOST_BACKOFF * pace->wanted_min_ns)
        pace->min_ns *= 2;
    else if (share < pace->cpu_share / 2 && pace->min_ns > pace->wanted_min_ns)
        pace->min_ns /= 2;
    pace->cpu_from_ns = now_ns;
    pace->cpu_used_ns = cpu_used_ns;
}

void pace_update(struct pace *pace, uint64_t now_ns, uint64_t events, uint64_t cpu_used_ns)
{
    pace->events += events;
    mind_events(pace, now_ns);
    mind_cpu(pace, now_ns, cpu_used_ns);
    keep_limits_in_step(pace);
}
