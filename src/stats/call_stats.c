#include "stats/call_stats.h"

#include <errno.h>
#include <stdio.h>

#include "select/call_outcome.h"

static void copy_path_end(char *to, size_t size, const char *path)
{
    size_t length = strlen(path);

    if (length < size) {
        memcpy(to, path, length + 1);
        return;
    }
    path += length - (size - sizeof("..."));
    while ((*path & 0xc0) == 0x80) /* the middle of a UTF-8 character */
        path++;
    snprintf(to, size, "...%s", path);
}

static bool keep_slow_call(struct call_stats *stats, const struct call *call, uint64_t total_ns)
{
    struct explanation explanation;
    const char *path = call_path(call);

    if (!explain_call(stats->scope.model, call, &explanation))
        return false;

    struct call_summary *summary = ranking_insert(&stats->slowest, total_ns);

    if (!summary)
        return false;
    *summary = (struct call_summary){
        .id = call->id,
        .total_ns = total_ns,
        .type = call->type,
        .pending = call->completion == COMPLETION_PENDING,
        .process = call->thread->process,
        .cause = explanation.cause,
        .culprit = explanation.culprit,
        .advice = explanation.advice,
    };
    copy_path_end(summary->path, sizeof(summary->path), path ? path : "");
    memcpy(summary->verdict, explanation.verdict, sizeof(summary->verdict));
    return true;
}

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
    if (failed->count < MAX_EXAMPLE_CALLS)
        failed->ids[failed->count] = call->id;
    failed->count++;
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
        scope_check(&stats->scope, histogram_add(&type->latency, total_ns));
    if (call->completion == COMPLETION_LOST || total_ns < SLOW_CALL_NS)
        return;
    stats->slow_count++;
    if (ranking_admits(&stats->slowest, total_ns))
        scope_check(&stats->scope, keep_slow_call(stats, call, total_ns));
}

bool call_stats_observe(struct call_stats *stats, struct scope scope)
{
    *stats = (struct call_stats){scope, .slowest = {MAX_SLOW_CALLS, sizeof(struct call_summary)}};
    return model_observe(scope.model, &(struct observer){stats, .call = on_call});
}

void call_stats_finish(struct call_stats *stats)
{
    ranking_sort(&stats->slowest);
}

void call_stats_free(struct call_stats *stats)
{
    for (unsigned type = 0; type < CALL_TYPE_COUNT; type++)
        histogram_free(&stats->types[type].latency);
    ranking_free(&stats->slowest);
}
