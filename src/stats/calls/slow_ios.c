#include "stats/calls/slow_ios.h"

#include "select/io_timing.h"

static void on_io(void *context, const struct io *io)
{
    struct slow_ios *ios = context;
    uint64_t latency_ns = io_latency_ns(io, model_audit(ios->scope.model)->duration_ns);

    if (latency_ns == NO_TIME || io->spans_gap || !selection_has_io(ios->scope.selection, io))
        return;
    ios->seen++;
    if (latency_ns < ios->min_ns || !ranking_admits(&ios->ranking, latency_ns))
        return;

    struct slow_io *slow = ranking_insert(&ios->ranking, latency_ns);

    *slow = (struct slow_io){*io};
    slow->io.bios = NULL;
    slow->io.bio_count = 0;
    if (io->bio_count && io->bios[0]->owner_count)
        slow->owner = io->bios[0]->owners[0];
}

void slow_ios_observe(struct slow_ios *ios, struct scope scope, size_t top, uint64_t min_ns)
{
    *ios = (struct slow_ios){scope, min_ns, .ranking = {top, sizeof(struct slow_io)}};
    model_observe(scope.model, &(struct observer){ios, .io = on_io});
}
