/* Puts the settings of the machine, and of the devices, mounts and cgroups in use, into the trace.
 */
#pragma once

#include "base/map.h"
#include "capture/drain/notes.h"
#include "capture/machine/topology.h"

/* Set the first two members, and zero the rest. */
struct setting_watch {
    struct notes *notes;
    const struct topology *topology;

    VEC(struct watched *) watched;
    struct map by_owner;
    uint64_t time_ns; /* of what is being noted */

    /* A round reads everything again, a little at a time so that the rings are not kept waiting. */
    size_t next;
    uint64_t round_cost_ns;
    uint64_t round_due_ns;
};

/* Takes up what is new in the topology, and the machine itself at the first call. */
void settings_watch_topology(struct setting_watch *watch, uint64_t time_ns);

/*
 * Announces and takes up a cgroup that a probe has named, its ancestors, and their siblings with
 * io.latency. False if its folder is gone, or out of our sight.
 */
bool settings_watch_cgroup(struct setting_watch *watch, uint64_t time_ns, uint32_t id,
                           struct blob path);

/* Notes changes. Call it often: it reads for about a millisecond, and only when a round is due. */
void settings_poll(struct setting_watch *watch, uint64_t time_ns);

/* Notes every change now. */
void settings_read_all(struct setting_watch *watch, uint64_t time_ns);

void settings_watch_free(struct setting_watch *watch);
