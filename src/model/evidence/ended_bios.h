/* Bios that have ended, for as long as an open call may turn out to have waited for them. */
#pragma once

#include "base/span.h"
#include "model/activity.h"

/* In the order that they ended. A zeroed one is empty. */
struct ended_bios {
    DEQUE(struct bio *) bios;
    uint64_t longest_ns; /* none of them took longer */
    uint64_t dropped_ns; /* the latest end among those that had to make room, or zero */
};

typedef bool bio_test(const struct bio *bio, const void *context);

void ended_bios_add(struct ended_bios *ended, struct bio *bio);
void ended_bios_trim(struct ended_bios *ended, uint64_t horizon_ns);

/* The index of the first that ended after that moment. */
size_t ended_bios_after(const struct ended_bios *ended, uint64_t time_ns);

/* Of those that pass the test and ended within the span, the last to end; or NULL. */
struct bio *ended_bios_find(const struct ended_bios *ended, struct span span, bio_test *test,
                            const void *context);

/* Whether some that ended at that moment or later are gone. */
static inline bool ended_bios_lack(const struct ended_bios *ended, uint64_t time_ns)
{
    return ended->dropped_ns && ended->dropped_ns >= time_ns;
}

void ended_bios_free(struct ended_bios *ended);
