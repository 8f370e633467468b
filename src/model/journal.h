/*
 * Whose changes a journal is writing. Its blocks do not say, so each process's work is tallied
 * from one commit to the next.
 */
#pragma once

#include "model/state.h"

void on_journal(struct model *model, const struct event *event);
void journal_note_write(struct model *model, struct bio *bio);
void journal_written(struct bio *bio);
void journals_free(struct model *model);
