/* The table of reasons as a whole, and finding a sleep's row in it. */
#pragma once

#include "explain/cause.h"

/* Family by family. NULL past the last. */
const struct reason *reason_at(size_t index);

struct recognition recognise_sleep(const struct wait *wait);

/* For a sleep in which a bio waited for its request: a tag, a throttle or a frozen queue. */
const struct reason *reason_of_admission(const struct wait *wait);

/* The controller in which the bio's submitter is still asleep, holding the bio back; or NULL. */
const struct reason *throttle_holding(const struct bio *bio);

/* The innermost function that says more than "asleep". Empty without one. */
struct blob stack_function(const struct stack *stack);

/* Whether any of the names, which spaces separate, is a frame. `stack` may be NULL. */
bool stack_has(const struct stack *stack, const char *names);
