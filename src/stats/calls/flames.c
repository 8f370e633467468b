#include "stats/calls/flames.h"

enum {
    MAX_FLAMES = 1 << 16,
    MAX_FLAMES_OF_STACK = 1024,
};

static bool is_same_flame(const struct flame *a, const struct flame *b)
{
    return a->stack == b->stack && a->reason == b->reason && a->call_type == b->call_type &&
           culprits_alike(&a->culprit, &b->culprit) &&
           strcmp(a->process->comm, b->process->comm) == 0;
}

static uint64_t hash_of_flame(const struct flame *flame)
{
    uint64_t hash;

    memcpy(&hash, flame->process->comm, sizeof(hash));
    return (hash * 31 + (uintptr_t)flame->stack) * CALL_TYPE_COUNT + flame->call_type;
}

/* NULL if it is new, and there is no room. */
static struct flame *flame_for(struct flames *flames, struct flame key)
{
    uint64_t hash = hash_of_flame(&key);
    size_t count = 0;

    key.same_stack = map_get(&flames->by_stack, hash);
    for (struct flame *flame = key.same_stack; flame; flame = flame->same_stack, count++)
        if (is_same_flame(flame, &key))
            return flame;
    if (count == MAX_FLAMES_OF_STACK || flames->all.count == MAX_FLAMES)
        return NULL;

    struct flame *flame = xmalloc(sizeof(*flame));

    *flame = key;
    map_put(&flames->by_stack, hash, flame);
    vec_push(&flames->all, flame);
    return flame;
}

static void on_explained(void *context, struct call *call, const struct explanation *explanation)
{
    struct flames *flames = context;

    if (!call->user_stack && !flames->with_stackless)
        return;
    vec_for_each (cause, &explanation->breakdown.causes) {
        struct flame *flame =
            flame_for(flames, (struct flame){call->thread->process, call->user_stack, cause->reason,
                                             cause->culprit, call->type});

        *(flame ? &flame->total_ns : &flames->left_out_ns) += cause->total_ns;
        if (flame && cause->total_ns > flame->example_ns) {
            flame->example_id = call->id;
            flame->example_ns = cause->total_ns;
        }
    }
}

void flames_observe(struct flames *flames, struct profile *profile, bool with_stackless)
{
    *flames = (struct flames){with_stackless};
    profile_listen(profile, on_explained, flames);
}

static int compare_longest_first(const void *a, const void *b)
{
    uint64_t first_ns = (*(struct flame *const *)a)->total_ns;
    uint64_t second_ns = (*(struct flame *const *)b)->total_ns;

    return (first_ns < second_ns) - (first_ns > second_ns);
}

void flames_finish(struct flames *flames)
{
    vec_sort(&flames->all, compare_longest_first);
}

void flames_free(struct flames *flames)
{
    vec_for_each (flame, &flames->all)
        free(*flame);
    vec_free(&flames->all);
    map_free(&flames->by_stack);
}
