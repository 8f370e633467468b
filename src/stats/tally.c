#include "stats/tally.h"

#include "event/schema.h"

uint64_t tally_events(const struct tally *tally)
{
    uint64_t events = 0;

    for (unsigned kind = 0; kind < EVENT_KIND_COUNT; kind++)
        if (event_kinds[kind].role == ROLE_LISTED)
            events += tally->kinds[kind];
    return events;
}

uint64_t tally_missed(const struct tally *tally)
{
    uint64_t missed = 0;

    for (unsigned reason = 0; reason < LOSS_REASON_COUNT; reason++)
        missed += tally->lost[reason];
    return missed;
}
