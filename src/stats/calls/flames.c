#include "stats/calls/flames.h"

enum {
    MAX_FLAMES = 1 << 16,
    MAX_FLAMES_OF_STACK = 1024,
};

static bool is_same_flame(const struct flame *a, const struct flame *b)
{
    return a->reason == b->reason && a->call_type == b->call_type &&
           culprits_equal(&a->culprit, &b->culprit) &&
           strcmp(a->process->comm, b->process->comm) == 0;
}

/* NULL if it is new, and there is no room. */
static struct flame *flame_for(struct flames *flames, struct flame key)
{
    size_t count = 0;

    key.same_stack = map_get(&flames->by_stack, key.stack->index);
    for (struct flame *flame = key.same_stack; flame; flame = flame->same_stack, count++)
        if (is_same_flame(flame, &key))
            return flame;
    if (count == MAX_FLAMES_OF_STACK || flames->all.count == MAX_FLAMES)
        return NULL;

    struct flame *flame = xmalloc(sizeof(*flame));

    *flame = key;
    map_put(&flames->by_stack, key.stack->index, flame);
    vec_push(&flames->all, flame);
    return flame;
}

static void on_call(void *context, struct call *call)
{
    struct flames *flames = context;

    if (!call->user_stack || call->completion == COMPLETION_LOST ||
        !selection_has_call(flames->scope.selection, call))
        return;

    const struct explanation *explanation = explain_call(&flames->explainer, call);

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

void flames_observe(struct flames *flames, struct scope scope)
{
    *flames = (struct flames){scope};
    explainer_init(&flames->explainer, scope.model);
    model_observe(scope.model, &(struct observer){flames, .call = on_call});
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
    explainer_free(&flames->explainer);
}
