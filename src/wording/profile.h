/* A profile's tails and gains in words. */
#pragma once

#include "stats/calls/contrast.h"
#include "stats/calls/gains.h"
#include "wording/template.h"

/* "postgres: checkpointer (4125) in db": with its role, and its container or unit. */
struct phrase phrase_culprit_at_home(const struct culprit *culprit);

/* "backup (5 processes) in nightly.service" */
struct phrase phrase_processes(const struct process *process, uint64_t count);

/* "The median fsync takes 1.1 ms, 97% of it for a cache flush (sda). From p99 up ..." */
struct sentence contrast_sentence(const struct contrast *contrast);

/* "fsync p50 1.1 ms: 97% flush.cache; p99 84 ms: 91% journal.ext4_commit, backup" */
struct sentence contrast_line(const struct contrast *contrast);

/* "Without backup, p99 of postgres's fsync would be at most 3 ms lower: ..." */
struct sentence gain_sentence(const struct gain *gain);
