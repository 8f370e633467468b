/*
 * Whose changes a journal is writing. Its blocks do not say, so each process's work is tallied
 * from one commit to the next.
 */
#pragma once

#include "model/state.h"

/* Who has made most of the changes of the last few seconds, if those were many; or NULL. */
const struct process *journal_main_user(const struct filesystem *filesystem);

/* For the model alone */
void on_journal(struct model *model, const struct event *event);
void journal_note_write(struct model *model, struct bio *bio);
void journal_note_metadata(const struct model *model, struct bio *bio);
void journal_written(struct bio *bio);
void journals_free(struct model *model);
