#include "stats/trigger.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/map.h"
#include "base/units.h"
#include "event/schema.h"
#include "select/stuck.h"

#define RECYCLE_INTERVAL_NS (10 * NS_PER_S)

struct trigger {
    struct trigger_options options;
    struct model *model;
    uint64_t recycled_ns;
    uint64_t now_ns;
    uint64_t checked_ns; /* the bios that began earlier and were still open have been fired for */
    struct map stuck_calls; /* and so have these, by id: a doubted one may be confirmed later */
};

static PRINTF_LIKE(3) void fire(const struct trigger *trigger, uint64_t time_ns, const char *format,
                                ...)
{
    char reason[160];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(reason, sizeof(reason), format, arguments);
    va_end(arguments);
    trigger->options.fire(trigger->options.context, time_ns, reason);
}

static void fire_for_call(const struct trigger *trigger, const struct call *call, uint64_t now_ns,
                          const char *verb)
{
    const char *comm = call->thread ? call->thread->comm : "";

    fire(trigger, now_ns, "a call to %s%s%s %s %s", name_of(&call_type_names, call->type),
         comm[0] ? " by " : "", comm, verb, format_duration(now_ns - call->start_ns).text);
}

static void fire_for_bio(const struct trigger *trigger, const struct bio *bio, uint64_t now_ns,
                         const char *verb)
{
    fire(trigger, now_ns, "a %s on %s %s %s", name_of(&block_op_names, bio->op), bio->device->name,
         verb, format_duration(now_ns - bio->queue_ns).text);
}

static bool was_slow(const struct trigger *trigger, uint64_t start_ns, uint64_t end_ns)
{
    return start_ns <= end_ns && end_ns != NO_TIME && end_ns - start_ns >= trigger->options.slow_ns;
}

static void on_call(void *context, struct call *call)
{
    struct trigger *trigger = context;

    if (trigger->stuck_calls.count)
        map_remove(&trigger->stuck_calls, call->id);
    if (!(call->flags & CALL_ENDED_EARLIER) && was_slow(context, call->start_ns, call->end_ns))
        fire_for_call(context, call, call->end_ns, "took");
}

static void on_bio(void *context, struct bio *bio)
{
    if (!bio->spans_gap && was_slow(context, bio->queue_ns, bio->complete_ns))
        fire_for_bio(context, bio, bio->complete_ns, "took");
}

struct trigger *trigger_new(const struct trace_info *info, const struct trigger_options *options)
{
    struct trigger *trigger = xcalloc(1, sizeof(*trigger));

    trigger->options = *options;
    if (options->slow_ns) {
        trigger->model = model_new(info, &(struct model_options){LAYER_BIT(LAYER_TRACE) |
                                                                     LAYER_BIT(LAYER_BLOCK) |
                                                                     LAYER_BIT(LAYER_CALLS),
                                                                 ACTIONS_ALL});
        model_observe(trigger->model, &(struct observer){trigger, .bio = on_bio, .call = on_call});
    }
    return trigger;
}

void trigger_free(struct trigger *trigger)
{
    if (!trigger)
        return;
    model_free(trigger->model);
    map_free(&trigger->stuck_calls);
    free(trigger);
}

/* A refused feature, a would-block and a probing passthrough command are everyday answers. */
static bool is_io_error(const struct event *event)
{
    return (event->kind == EVENT_BLOCK_COMPLETE || event->kind == EVENT_BLOCK_BIO_COMPLETE) &&
           event->block.error && event->block.error != -EOPNOTSUPP &&
           event->block.error != -EAGAIN && event->block.op != OP_PASSTHROUGH;
}

/* A name that is lost costs only a word of the reason, so none waits for its owner's end. */
static void recycle_names_if_due(struct trigger *trigger, uint64_t now_ns)
{
    if (now_ns - trigger->recycled_ns < RECYCLE_INTERVAL_NS)
        return;
    model_recycle_names(trigger->model, trigger->recycled_ns, NULL);
    trigger->recycled_ns = now_ns;
}

void trigger_feed(struct trigger *trigger, const struct event_batch *batch)
{
    for (const struct event *event = batch->events; event < batch->events + batch->count; event++) {
        if (UNLIKELY(is_io_error(event)))
            fire(trigger, event->time_ns, "a %s on device %u:%u failed (%s)",
                 name_of(&block_op_names, event->block.op), DEVICE_MAJOR(event->block.device),
                 DEVICE_MINOR(event->block.device), strerror((int)-(int64_t)event->block.error));
    }
    if (!trigger->model || !batch->count)
        return;
    model_feed(trigger->model, batch);
    recycle_names_if_due(trigger, batch->events[batch->count - 1].time_ns);
}

static void on_stuck_call(void *context, struct call *call)
{
    struct trigger *trigger = context;

    if (map_get(&trigger->stuck_calls, call->id))
        return;
    map_put(&trigger->stuck_calls, call->id, call);
    fire_for_call(trigger, call, trigger->now_ns, "had not ended after");
}

static void on_stuck_bio(void *context, const struct bio *bio)
{
    const struct trigger *trigger = context;

    if (bio->queue_ns >= trigger->checked_ns)
        fire_for_bio(trigger, bio, trigger->now_ns, "had not ended after");
}

void trigger_check_open(struct trigger *trigger, uint64_t now_ns)
{
    uint64_t limit_ns = now_ns - MIN(now_ns, trigger->options.slow_ns);

    if (!trigger->model || limit_ns <= trigger->checked_ns)
        return;
    trigger->now_ns = now_ns;
    stuck_visit(trigger->model,
                &(struct stuck_search){limit_ns, trigger, on_stuck_call, on_stuck_bio});
    trigger->checked_ns = limit_ns;
}
