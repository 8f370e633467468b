/* Finds what the probes could not record, and notes it where it happened. */
#pragma once

#include "capture/drain/disk_audit.h"
#include "capture/drain/notes.h"
#include "capture/drain/ring_reader.h"
#include "capture/probes/probes.h"

/* What has been reported so far. */
struct losses {
    uint64_t start_ns; /* the kernel's clock at the trace's zero */
    uint64_t late;
    uint64_t threads_untracked;
    uint64_t bios_untracked;
    uint64_t lists_cut;
    uint64_t unseen_checked_ns;
    bool cpus_lack_rings;
    uint64_t user_stacks_dropped;
    struct disk_audit audit;
};

/* Cheap. Call it before events from the time of the losses are given out. */
void losses_note_drops(struct losses *losses, struct notes *notes, const struct ring_reader *reader,
                       unsigned cpus);

/* Where no probe ran, as a gap since the last call. It takes a system call for each probe. */
void losses_note_unseen(struct losses *losses, struct notes *notes, uint64_t time_ns,
                        struct probes *probes);

/* The completions that the audit finds missing. Call it once the probes' skips have been noted. */
void losses_note_unrun(struct losses *losses, struct notes *notes, uint64_t time_ns,
                       const struct probes *probes, const struct ring_reader *reader);

/* What ring_reader_settle() gave up on. */
void losses_note_stranded(struct notes *notes, uint64_t time_ns, uint64_t slots);

/* The rest, whose moments are not known. */
void losses_note_others(struct losses *losses, struct notes *notes, uint64_t time_ns,
                        const struct probes *probes, const struct ring_reader *reader);
