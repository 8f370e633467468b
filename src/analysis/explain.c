#include "analysis/explain.h"

#include "analysis/timeline.h"
#include "analysis/verdict.h"

bool explain_call(const struct model *model, const struct call *call,
                  struct explanation *explanation)
{
    struct span span = {call->start_ns, MIN(call->end_ns, model_audit(model)->duration_ns)};
    struct ledger ledger = {model};
    struct inquiry inquiry;

    charge_call(&ledger, call, span);
    *explanation = (struct explanation){
        .total_ns = span_ns(span),
        .to_block_ns = call->bios.count ? call->bios.items[0]->queue_ns - call->start_ns : NO_TIME,
        .cause = ledger_largest_stage(&ledger),
        .inferred = call->inferred || ledger.inferred,
    };
    memcpy(explanation->stages, ledger.stages, sizeof(explanation->stages));

    bool complete = inquire(&ledger, call, &inquiry, explanation) && !ledger.out_of_memory;

    explanation->culprit = inquiry.culprit;
    verdict_write(explanation, &ledger, &inquiry);
    ledger_free(&ledger);
    return complete;
}
