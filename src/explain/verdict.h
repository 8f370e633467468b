/* An explanation in words. */
#pragma once

#include "explain/blame.h"

/* Fills in the notes, the chain, the verdict and the advice. */
void verdict_write(struct explanation *explanation, const struct account *account,
                   const struct inquiry *inquiry);
