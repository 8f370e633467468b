/* When stalls call for a full recording, and whether the budgets allow one. */
#pragma once

#include "base/deque.h"
#include "cli/watch/saving.h"
#include "output/format/writer.h"

struct escalation_settings {
    const char *folder; /* NULL never to escalate */
    uint64_t over_ns;
    uint64_t duration_ns;
    uint64_t cooldown_ns;
    uint64_t disk_bytes;
    double cpu_share;
};

struct recent_stall {
    uint64_t noted_ns;
    uint64_t added_ns;
    char *line;
};

/* Set the first three, and zero the rest. */
struct escalation {
    const struct escalation_settings *settings;
    const word_list *devices;
    struct writer *log;

    uint64_t traces_saved;

    /* Its own. Times are on the monotonic clock. */
    DEQUE(struct recent_stall) recent;
    struct saving *saving; /* or NULL */
    uint64_t started_ns;
    uint64_t resting_until_ns;
    const char *resting_for;
    bool has_said_why;
};

/* Makes the folder, or finds that it can be written. */
int escalation_check_folder(const char *folder, struct error *error);

/* `added_ns` is by how much the stall has grown since it was last noted. */
void escalation_note(struct escalation *escalation, const char *line, uint64_t added_ns);

/* Starts a recording if one is due, and tells of one that has ended. */
void escalation_tend(struct escalation *escalation);

/* Cuts a recording short, and waits a few seconds for it to be saved. */
void escalation_finish(struct escalation *escalation);
