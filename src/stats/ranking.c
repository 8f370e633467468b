#include "stats/ranking.h"

void *ranking_insert(struct ranking *ranking, uint64_t key)
{
    struct heap_entry rank = {key, .tiebreak = UINT64_MAX - ranking->admitted++};

    if (ranking->ranks.count == ranking->limit) {
        rank.item = ranking->ranks.items[0].item;
        heap_replace_first(&ranking->ranks, rank);
    } else {
        rank.item = xmalloc(ranking->item_size);
        heap_push(&ranking->ranks, rank);
    }
    return rank.item;
}

static int compare_largest_first(const void *a, const void *b)
{
    return heap_precedes(a, b) - heap_precedes(b, a);
}

void ranking_sort(struct ranking *ranking)
{
    vec_sort(&ranking->ranks, compare_largest_first);
}

void ranking_free(struct ranking *ranking)
{
    vec_for_each (rank, &ranking->ranks)
        free(rank->item);
    vec_free(&ranking->ranks);
}
