#include "watch/replay.h"

#include "event/schema.h"
#include "watch/replay_bios.h"

/* A call's bios may have been queued this many times the limit before its first sleep. */
enum {
    SUBMISSION_LIMITS = 2
};

/* The sleeps of one call. */
struct told_call {
    const struct fact *last;
    uint64_t start_ns;
    struct told_call *earlier; /* of the same thread */
};

struct moment_to_tell {
    uint64_t time_ns;
    const void *subject; /* by `step`: an event, a fact, a told_bio or a told_call */
    uint32_t order;
    uint8_t step; /* enum replay_step */
};

struct replay {
    struct replay_request request;
    struct bio_teller teller;
    VEC(struct told_bio) bios; /* these two are never moved */
    VEC(struct told_call) calls;
    VEC(struct moment_to_tell) moments;
    struct map latest_calls; /* by thread */
    struct map facts_by_call_id;
};

static void plan(struct replay *replay, uint64_t time_ns, enum replay_step step,
                 const void *subject)
{
    if (time_ns != NO_TIME)
        vec_push(&replay->moments,
                 (struct moment_to_tell){time_ns, subject, (uint32_t)replay->moments.count, step});
}

static void note_sleep(struct replay *replay, const struct fact *fact)
{
    struct told_call *call = map_get(&replay->latest_calls, fact->thread);

    plan(replay, fact->span.to_ns, STEP_WAIT, fact);
    if (!fact->sleep.in_call)
        return;
    if (call && call->last->sleep.call_ns == fact->sleep.call_ns) {
        call->last = fact;
        return;
    }
    vec_push(&replay->calls, (struct told_call){fact, fact->sleep.call_ns, call});
    map_put(&replay->latest_calls, fact->thread, &replay->calls.items[replay->calls.count - 1]);
}

static void note_facts(struct replay *replay, const facts *list)
{
    vec_for_each (fact, list) {
        if (fact->span.to_ns < replay->request.span.from_ns)
            continue;
        if (fact->form == HOLDS_SLEEP)
            note_sleep(replay, fact);
        else if (fact->form == HOLDS_BIO)
            vec_push(&replay->bios, (struct told_bio){fact});
        else
            plan(replay, fact->span.to_ns, STEP_EVENT, fact);
    }
}

/* No probe sees a call begin, so it is taken to have begun with the bios that it first slept for.
 */
static bool find_call_of(const struct replay *replay, const struct fact *bio)
{
    uint64_t reach_ns = SUBMISSION_LIMITS * replay->request.call_limit_ns;
    bool is_found = false;

    for (struct told_call *call = map_get(&replay->latest_calls, bio->thread);
         call && call->last->span.to_ns > bio->span.from_ns; call = call->earlier) {
        uint64_t call_ns = call->last->sleep.call_ns;

        if (call_ns >= bio->span.to_ns)
            continue;
        is_found = true;
        if (bio->span.from_ns + reach_ns >= call_ns)
            call->start_ns = MIN(call->start_ns, bio->span.from_ns);
    }
    return is_found;
}

/* A bio ends after those beneath it, so its token's next holder to end is the parent. */
static void link_bios(struct replay *replay)
{
    struct map next_holders = {0};

    vec_for_each (told, &replay->bios)
        if (told->fact->is_pending)
            map_put(&next_holders, told->fact->bio.block.bio, told);
    for (size_t i = replay->bios.count; i-- > 0;) {
        struct told_bio *told = &replay->bios.items[i];
        const struct fact *fact = told->fact;
        const struct told_bio *parent = map_get(&next_holders, fact->bio.parent);

        if (parent && parent->fact->span.from_ns <= fact->span.from_ns)
            told->parent = parent;
        map_put(&next_holders, fact->bio.block.bio, told);
        told->is_async =
            !find_call_of(replay, fact) && fact_may_be_async(fact, replay->request.async_ns);
    }
    map_free(&next_holders);
}

static int compare_moments(const void *a, const void *b)
{
    const struct moment_to_tell *left = a;
    const struct moment_to_tell *right = b;

    if (left->time_ns != right->time_ns)
        return left->time_ns < right->time_ns ? -1 : 1;
    if (left->step != right->step)
        return left->step - right->step;
    return (left->order > right->order) - (left->order < right->order);
}

static bool displaces(const struct event *newer, const struct event *older)
{
    const struct device_event *ours = &older->device;
    const struct device_event *theirs = &newer->device;

    return newer->time_ns > older->time_ns && theirs->other == ours->other &&
           theirs->device != ours->device && theirs->start < ours->start + ours->sectors &&
           ours->start < theirs->start + theirs->sectors;
}

static bool is_partition(const struct event *name)
{
    return name->kind == EVENT_DEVICE && name->device.other;
}

/* No name says that a partition has gone, but another may since have taken its place. */
static void plan_names(struct replay *replay)
{
    const name_events *lists[] = {replay->request.names, replay->request.recent_names};
    name_events partitions = {0};

    for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
        vec_for_each (name, lists[i])
            if (is_partition(*name))
                vec_push(&partitions, *name);
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
        vec_for_each (name, lists[i]) {
            uint64_t time_ns = i && (*name)->kind == EVENT_SETTING ? (*name)->time_ns : 0;

            for (size_t other = 0; is_partition(*name) && other < partitions.count; other++)
                time_ns = displaces(partitions.items[other], *name) ? NO_TIME : time_ns;
            plan(replay, time_ns, STEP_NAME, *name);
        }
    }
    vec_free(&partitions);
}

static void plan_all(struct replay *replay)
{
    const struct replay_request *request = &replay->request;
    size_t count = request->pool->ended.count + request->pool->pending.count;

    vec_reserve(&replay->bios, count);
    vec_reserve(&replay->calls, count);
    plan_names(replay);
    note_facts(replay, &request->pool->ended);
    note_facts(replay, &request->pool->pending);
    link_bios(replay);
    vec_for_each (told, &replay->bios)
        for (enum replay_step step = STEP_QUEUE; step <= STEP_COMPLETE; step++)
            plan(replay, bio_step_time(told->fact, step), step, told);
    vec_for_each (call, &replay->calls) {
        uint64_t free_ns = call->earlier ? call->earlier->last->span.to_ns + 1 : 0;

        plan(replay, MAX(call->start_ns, free_ns), STEP_ENTER, call);
        plan(replay, call->last->is_pending ? NO_TIME : call->last->span.to_ns, STEP_EXIT, call);
    }
    vec_sort(&replay->moments, compare_moments);
}

static void tell_entry(struct replay *replay, const struct fact *fact, struct call_event call)
{
    struct model *model = replay->teller.model;

    tell_event(model, (struct event){0, fact->thread, EVENT_CALL_ENTER, .call = call});
    map_put(&replay->facts_by_call_id, model_ordinal(model), (void *)fact);
}

static void tell_exit(struct model *model, uint32_t thread, uint64_t request)
{
    tell_event(model, (struct event){0, thread, EVENT_CALL_EXIT,
                                     .call = {.request = request, .flags = CALL_NO_RESULT}});
}

static void tell_wait(struct model *model, const struct fact *fact)
{
    if (fact->text)
        tell_event(model, (struct event){0, fact->thread, EVENT_WAIT_STACK,
                                         .text.text = blob_of(fact->text)});
    tell_event(model, (struct event){0, fact->thread, EVENT_WAIT, .wait = fact->sleep.wait});
}

/* The call lasts as long as its bio. */
static void tell_async_step(struct replay *replay, const struct told_bio *told,
                            enum replay_step step)
{
    const struct block_event *block = &told->fact->bio.block;
    struct model *model = replay->teller.model;
    struct event worker = {0, told->fact->thread, EVENT_CALL_WORKER};
    uint64_t token = (uintptr_t)told;

    if (step == STEP_QUEUE) {
        tell_entry(replay, told->fact,
                   (struct call_event){block->file, token, block->offset, .bytes = block->bytes,
                                       .call = block->op == OP_READ ? CALL_READ : CALL_WRITE,
                                       .api = API_IO_URING, .flags = CALL_DIRECT | CALL_HAS_BYTES});
        tell_event(model, (struct event){0, worker.thread, worker.kind, .call.request = token});
    }
    tell_bio_step(&replay->teller, told, step);
    if (step == STEP_QUEUE)
        tell_event(model, worker);
    if (step == STEP_COMPLETE)
        tell_exit(model, worker.thread, token);
}

static void tell(struct replay *replay, const struct moment_to_tell *moment)
{
    struct model *model = replay->teller.model;
    const struct told_call *call = moment->subject;
    const struct told_bio *bio = moment->subject;
    struct event event;

    model_advance(model, moment->time_ns);
    switch (moment->step) {
    case STEP_NAME:
    case STEP_EVENT:
        event = moment->step == STEP_NAME ? *(const struct event *)moment->subject
                                          : ((const struct fact *)moment->subject)->event;
        event.time_ns = 0;
        tell_event(model, event);
        break;
    case STEP_ENTER:
        tell_entry(replay, call->last, call->last->sleep.call);
        break;
    case STEP_WAIT:
        tell_wait(model, moment->subject);
        break;
    case STEP_EXIT:
        tell_exit(model, call->last->thread, 0);
        break;
    default:
        if (bio->is_async)
            tell_async_step(replay, bio, moment->step);
        else
            tell_bio_step(&replay->teller, bio, moment->step);
        break;
    }
}

static void pass_call_on(void *context, struct call *call)
{
    const struct replay *replay = context;
    const struct fact *fact = map_get(&replay->facts_by_call_id, call->id);

    if (fact && call->completion != COMPLETION_LOST)
        replay->request.on_call(replay->request.context, replay->teller.model, fact, call);
}

struct retelling replay_run(const struct trace_info *info, const struct replay_request *request)
{
    struct model *model = model_new(info, &(struct model_options){LAYERS_ALL, ACTIONS_ALL});
    struct replay *replay = xcalloc(1, sizeof(*replay));

    *replay = (struct replay){*request, {model}};
    model_observe(model, &(struct observer){replay, .call = pass_call_on});
    plan_all(replay);
    vec_for_each (moment, &replay->moments)
        tell(replay, moment);
    model_advance(model, request->span.to_ns);
    model_finish(model);
    vec_free(&replay->moments);
    return (struct retelling){model, replay};
}

void retelling_free(struct retelling *retelling)
{
    struct replay *replay = retelling->replay;

    if (!replay)
        return;
    model_free(retelling->model);
    vec_free(&replay->teller.awaiting_flush);
    vec_free(&replay->bios);
    vec_free(&replay->calls);
    map_free(&replay->latest_calls);
    map_free(&replay->facts_by_call_id);
    free(replay);
}
