#include "explain/explain.h"

#include "explain/peer_chain.h"
#include "explain/timeline.h"
#include "explain/verdict.h"

bool explain_call(const struct model *model, const struct call *call,
                  struct explanation *explanation)
{
    struct span span = {call->start_ns, MIN(call->end_ns, model_audit(model)->duration_ns)};
    struct account account = {model};
    struct inquiry inquiry;

    charge_call(&account, call, span);
    *explanation = (struct explanation){
        .total_ns = span_ns(span),
        .to_block_ns = call->bios.count ? call->bios.items[0]->queue_ns - call->start_ns : NO_TIME,
        .cause = account_largest_stage(&account),
        .inferred = call->inferred || account.inferred,
    };
    memcpy(explanation->stages, account.stages, sizeof(explanation->stages));

    bool complete = inquire(&account, call, &inquiry, explanation) && !account.out_of_memory;

    explanation->culprit = inquiry.culprit;
    explanation->cycle = inquiry.cycle != NULL;
    explanation->ends_in_storage = chain_ends_in_storage(&inquiry);
    verdict_write(explanation, &account, &inquiry);
    account_free(&account);
    return complete;
}
