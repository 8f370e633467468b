/* A profile for people: its sentences, and the rows that are worth a line. */
#pragma once

#include "output/format/table.h"
#include "stats/calls/contrast.h"
#include "stats/calls/gains.h"
#include "stats/calls/profile_rows.h"

/* A paragraph for each of the few types of call that hold the most time. */
void contrasts_print(struct writer *out, const struct contrasts *contrasts);

/* The same for the few gains that are worth having. */
void gains_print(struct writer *out, const gain_list *gains);

/* Joins like culprits. Then at most `top` rows, by either share, and a line on the rest. */
void profile_print_rows(struct table *table, struct profile_rows *rows, size_t top);
