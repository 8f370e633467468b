#include "base/spelling.h"

#include <string.h>

#include "base/macros.h"

enum {
    MAX_LENGTH = 63
};

/* Insertions, deletions, replacements and swaps of neighbours. */
static unsigned edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    unsigned cost[MAX_LENGTH + 1][MAX_LENGTH + 1];

    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (!i || !j) {
                cost[i][j] = (unsigned)(i + j);
                continue;
            }
            cost[i][j] = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            cost[i][j] = MIN(cost[i][j], cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a_length][b_length];
}

void spelling_consider(struct spelling *spelling, const char *candidate)
{
    size_t typed_length = strlen(spelling->typed);
    size_t length = strlen(candidate);

    if (typed_length > MAX_LENGTH || length > MAX_LENGTH)
        return;

    unsigned distance = edit_distance(spelling->typed, typed_length, candidate, length);
    int is_prefix = typed_length > 1 && strncmp(spelling->typed, candidate, typed_length) == 0;

    if (distance > (typed_length > 4 ? 2 : 1) && !is_prefix)
        return;
    if (!spelling->best || distance < spelling->best_distance) {
        spelling->best = candidate;
        spelling->best_distance = distance;
    }
}
