/* Which reasons and culprits make up the change in a kind of call. */
#pragma once

#include "stats/compare/comparison.h"

/* For the pairs that have been judged to differ. */
void find_changes(struct comparison *comparison);
