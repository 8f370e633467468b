#include "model/evidence/rpcs.h"

#include <xxhash.h>

#include "base/units.h"
#include "model/bio_facts.h"
#include "model/evidence/evidence.h"
#include "model/state.h"

enum {
    MAX_RPCS = 32768,
    MOST_SEARCHED = 1024,
    MAX_PROCEDURES = 256,
};

/* No common TCP holds an ACK back for longer, so a longer round trip is the network's doing. */
#define LONGEST_ACK_DELAY_NS (200 * NS_PER_MS)

/* The index of the first that ended after that moment. */
static size_t first_after(const struct model *model, uint64_t time_ns)
{
    size_t low = 0;

    for (size_t high = deque_size(&model->rpcs); low < high;) {
        size_t middle = low + (high - low) / 2;

        if (deque_at(&model->rpcs, middle).span.to_ns > time_ns)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static bool may_be_for(const struct rpc *rpc, const struct thread *thread)
{
    return rpc->caller ? rpc->caller == thread : rpc->owner == thread->process;
}

/* A thread ends its own call only once it is awake. A worker ends one and then wakes its owner. */
const struct rpc *rpc_awaited(const struct model *model, const struct thread *thread,
                              const struct wait *wait)
{
    size_t after = first_after(model, wait->wake_ns);
    uint64_t slack_ns = MAX(WAKE_UP_NS, (wait->wake_ns - wait->start_ns) / 4);

    for (size_t i = after; i < MIN(after + MOST_SEARCHED, deque_size(&model->rpcs)); i++) {
        const struct rpc *rpc = &deque_at(&model->rpcs, i);

        if (rpc->caller == thread && rpc->span.from_ns <= wait->start_ns)
            return rpc;
    }
    for (size_t i = after; i-- > 0 && after - i <= MOST_SEARCHED;) {
        const struct rpc *rpc = &deque_at(&model->rpcs, i);

        if (rpc->span.to_ns <= wait->start_ns || wait->wake_ns - rpc->span.to_ns > slack_ns)
            break;
        if (may_be_for(rpc, thread))
            return rpc;
    }
    return NULL;
}

const struct rpc *rpc_longest_within(const struct model *model, const struct thread *thread,
                                     struct span span)
{
    size_t first = first_after(model, span.from_ns);
    const struct rpc *longest = NULL;
    uint64_t longest_ns = span_ns(span) / 4;

    for (size_t i = first; i < MIN(first + MOST_SEARCHED, deque_size(&model->rpcs)); i++) {
        const struct rpc *rpc = &deque_at(&model->rpcs, i);
        uint64_t ns = span_ns(span_clip(span, rpc->span.from_ns, rpc->span.to_ns));

        if (ns > longest_ns && may_be_for(rpc, thread)) {
            longest = rpc;
            longest_ns = ns;
        }
    }
    return longest;
}

const struct process *rpc_main_user(const struct model *model, uint32_t connection,
                                    struct span span)
{
    size_t first = first_after(model, span.from_ns);
    size_t end = MIN(first_after(model, span.to_ns), first + MOST_SEARCHED);
    const struct process *leader = NULL;
    uint64_t lead_ns = 0;
    uint64_t own_ns = 0;
    uint64_t all_ns = 0;

    /* A majority vote, and then a count of its winner's share. */
    for (size_t i = first; i < end; i++) {
        const struct rpc *rpc = &deque_at(&model->rpcs, i);
        uint64_t ns = rpc->connection == connection ? rpc->span.to_ns - rpc->sent_ns : 0;

        all_ns += ns;
        if (rpc->owner != leader && ns > lead_ns) {
            leader = rpc->owner;
            lead_ns = ns - lead_ns;
        } else {
            lead_ns = rpc->owner == leader ? lead_ns + ns : lead_ns - ns;
        }
    }
    for (size_t i = first; i < end; i++) {
        const struct rpc *rpc = &deque_at(&model->rpcs, i);

        if (rpc->connection == connection && rpc->owner == leader)
            own_ns += rpc->span.to_ns - rpc->sent_ns;
    }
    return 2 * own_ns > MAX(all_ns, span_ns(span)) ? leader : NULL;
}

struct span rpc_return(const struct model *model, const struct rpc *rpc)
{
    size_t end = first_after(model, rpc->span.to_ns);
    uint64_t busy_from_ns = rpc->receiving.from_ns;

    /* A connection carries one answer at a time. While it was mostly busy, this one stood in line.
     */
    for (size_t i = end; i-- > 0 && end - i <= MOST_SEARCHED;) {
        const struct rpc *earlier = &deque_at(&model->rpcs, i);
        struct span receiving = earlier->receiving;

        if (earlier->span.to_ns <= rpc->sent_ns)
            break;
        if (earlier->connection == rpc->connection && receiving.from_ns < busy_from_ns &&
            receiving.to_ns + span_ns(receiving) >= busy_from_ns)
            busy_from_ns = receiving.from_ns;
    }

    uint64_t from_ns = busy_from_ns - MIN(rpc->homeward_ns, busy_from_ns);

    return span_clip((struct span){from_ns, rpc->receiving.to_ns}, rpc->outward.to_ns, NO_TIME);
}

static const char *procedure_for(struct model *model, const struct rpc_event *event)
{
    size_t length = strnlen(event->procedure, sizeof(event->procedure));
    uint64_t hash = XXH3_64bits(event->procedure, length);
    char *name = map_get(&model->procedures, hash);

    if (!name && length && model->procedures.count < MAX_PROCEDURES)
        map_put(&model->procedures, hash, name = xstrndup(event->procedure, length));
    return name;
}

static void drop_oldest(struct model *model)
{
    if (deque_at(&model->rpcs, 0).owner)
        entity_unpin(deque_at(&model->rpcs, 0).owner);
    deque_drop_first(&model->rpcs);
}

void on_rpc(struct model *model, const struct rpc_event *event)
{
    const struct thread *leader = map_get(&model->threads, event->owner);
    uint64_t start_ns = model->now_ns - MIN(event->total_ns, model->now_ns);
    uint64_t answer_ns = event->total_ns - MIN(event->unsent_ns, event->total_ns);
    uint64_t horizon_ns = evidence_horizon(model);
    struct rpc rpc = {
        .span = {start_ns, model->now_ns},
        .total_ns = event->total_ns,
        .sent_ns = model->now_ns - MIN(answer_ns, model->now_ns),
        .owner = leader && leader->named ? leader->process : NULL,
        .caller = map_get(&model->threads, event->caller),
        .procedure = procedure_for(model, event),
        .connection = event->connection,
        .was_resent = event->sends > 1,
    };

    while (deque_size(&model->rpcs) && (deque_size(&model->rpcs) >= MAX_RPCS ||
                                        deque_at(&model->rpcs, 0).span.to_ns < horizon_ns))
        drop_oldest(model);
    if (rpc.owner)
        entity_pin(rpc.owner);
    deque_push(&model->rpcs, rpc);
}

static void note_wire(struct rpc *rpc, const struct rpc_wire_event *event)
{
    struct span answer = {rpc->sent_ns, rpc->span.to_ns};
    uint64_t trip_ns =
        event->latest_trip_ns > LONGEST_ACK_DELAY_NS ? event->latest_trip_ns : event->least_trip_ns;
    uint64_t way_ns = MIN(trip_ns, span_ns(answer)) / 2;
    uint64_t last_ns = answer.to_ns - MIN(event->received_ago_us * NS_PER_US, span_ns(answer));
    uint64_t first_ns = last_ns - MIN(event->receiving_us * NS_PER_US, last_ns - answer.from_ns);
    /* Once the answer has begun to come, a retransmission is of another request. */
    uint64_t lost_ns = event->retransmit_ns < first_ns - answer.from_ns ? event->retransmit_ns : 0;

    rpc->was_retransmitted = lost_ns > way_ns;
    rpc->outward =
        span_clip((struct span){answer.from_ns, first_ns}, 0, answer.from_ns + lost_ns + way_ns);
    rpc->homeward_ns = way_ns;
    rpc->receiving = (struct span){first_ns, last_ns};
}

void on_rpc_wire(struct model *model, const struct rpc_wire_event *event)
{
    size_t count = deque_size(&model->rpcs);

    for (size_t i = count; i-- > 0 && count - i <= MOST_SEARCHED;) {
        struct rpc *rpc = &deque_at(&model->rpcs, i);

        if (rpc->connection == event->connection && rpc->total_ns == event->total_ns) {
            note_wire(rpc, event);
            return;
        }
    }
}

void rpcs_free(struct model *model)
{
    deque_free(&model->rpcs);
    map_free_with_values(&model->procedures);
}
