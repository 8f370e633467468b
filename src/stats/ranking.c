#include "stats/ranking.h"

static bool is_below(const struct rank *a, const struct rank *b)
{
    return a->key != b->key ? a->key < b->key : a->order > b->order;
}

static void sift_up(struct rank *heap, size_t hole, struct rank rank)
{
    for (; hole && is_below(&rank, &heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
        heap[hole] = heap[(hole - 1) / 2];
    heap[hole] = rank;
}

static void replace_top(struct rank *heap, size_t count, struct rank rank)
{
    size_t hole = 0;

    for (size_t child = 1; child < count; hole = child, child = 2 * child + 1) {
        child += child + 1 < count && is_below(&heap[child + 1], &heap[child]);
        if (!is_below(&heap[child], &rank))
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = rank;
}

void *ranking_insert(struct ranking *ranking, uint64_t key)
{
    struct rank rank = {key, ranking->admitted++};

    if (ranking->ranks.count == ranking->limit) {
        rank.item = ranking->ranks.items[0].item;
        replace_top(ranking->ranks.items, ranking->ranks.count, rank);
        return rank.item;
    }
    if (!vec_reserve(&ranking->ranks, ranking->ranks.count + 1))
        return NULL;
    rank.item = malloc(ranking->item_size);
    if (rank.item)
        sift_up(ranking->ranks.items, ranking->ranks.count++, rank);
    return rank.item;
}

static int compare_largest_first(const void *a, const void *b)
{
    return is_below(a, b) - is_below(b, a);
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
