#include "stats/calls/call_stats.h"

#include <errno.h>

#include "select/call_outcome.h"

static void note_failure(struct failed_calls *failed, const struct call *call)
{
    static const int storage_errors[] = {EIO, ENOSPC, EDQUOT, EROFS, EUCLEAN, EBADMSG, ETIMEDOUT};
    bool by_storage = false;

    for (size_t i = 0; i < ARRAY_SIZE(storage_errors); i++)
        by_storage |= call->result == -storage_errors[i];
    if (!by_storage)
        return;
    if (!failed->count)
        *failed = (struct failed_calls){0, call->result, call->thread->process, call->type};
    example_calls_add(&failed->examples, call->id, UINT64_MAX - ++failed->count);
}

static void on_call(void *context, struct call *call)
{
    struct call_stats *stats = context;

    if (!selection_has_call(stats->scope.selection, call))
        return;

    struct call_type_stats *type =
        &stats->types[call->type < CALL_TYPE_COUNT ? call->type : CALL_UNKNOWN];
    uint64_t total_ns = call->end_ns - call->start_ns;

    stats->count++;
    type->count++;
    type->bytes += call_bytes_moved(call);
    if (call_has_failed(call)) {
        type->failed++;
        note_failure(&stats->failed, call);
    }
    if (call->completion == COMPLETION_DONE)
        histogram_add(&type->latency, total_ns);
}

void call_stats_observe(struct call_stats *stats, struct scope scope)
{
    *stats = (struct call_stats){scope};
    model_observe(scope.model, &(struct observer){stats, .call = on_call});
}

void call_stats_free(struct call_stats *stats)
{
    for (unsigned type = 0; type < CALL_TYPE_COUNT; type++)
        histogram_free(&stats->types[type].latency);
}
