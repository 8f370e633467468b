#include "model/evidence/holds.h"

#include "base/units.h"
#include "model/state.h"

/* The holders of memory are listed once in this time. */
#define ROUND_NS NS_PER_S

/* The shortage may stall the recorder too, which then misses some rounds. */
#define HOLDER_LASTS_NS (5 * ROUND_NS)

bool hold_explains(const struct hold *hold, struct span wait, bool is_unfinished)
{
    if (!hold->holder || hold->span.from_ns > wait.to_ns)
        return false;
    return is_unfinished ? hold->span.to_ns == NO_TIME
                         : hold->span.to_ns >= wait.from_ns && hold->span.to_ns <= wait.to_ns;
}

const struct process *suspender_of(const struct device *device, struct span wait,
                                   bool is_unfinished)
{
    const struct hold *hold = &device->suspension;

    return span_ns(hold->span) && hold_explains(hold, wait, is_unfinished) ? hold->holder : NULL;
}

static void begin(struct hold *hold, const struct process *holder, uint64_t time_ns)
{
    if (hold->holder)
        entity_unpin(hold->holder);
    *hold = (struct hold){holder, {time_ns, NO_TIME}};
    entity_pin(holder);
}

/* A freeze counts once it has succeeded or hangs. A thaw lets others go before it returns. */
void holds_note_freeze(const struct call *call)
{
    if (call->file && call->file->filesystem && call->result >= 0)
        begin(&call->file->filesystem->freeze, call->thread->process, call->start_ns);
}

void holds_note_thaw(const struct call *call)
{
    struct filesystem *filesystem = call->file ? call->file->filesystem : NULL;

    if (filesystem && filesystem->freeze.span.to_ns == NO_TIME)
        filesystem->freeze.span.to_ns = call->start_ns;
}

/* As for the kernel, a name comes before a number. */
static struct device *addressed_device(const struct model *model, const struct device_event *event)
{
    if (!event->name.size)
        return map_get(&model->devices, event->device);
    for (size_t i = model->catalog.devices.count; i-- > 0;) {
        struct device *device = model->catalog.devices.items[i];

        if (device->alias && strlen(device->alias) == event->name.size &&
            memcmp(device->alias, event->name.data, event->name.size) == 0)
            return device;
    }
    return NULL;
}

void on_dm_control(struct model *model, const struct event *event)
{
    struct device *device = model->subject.device = addressed_device(model, &event->device);

    if (!device)
        return;

    struct hold *hold = &device->suspension;

    /* A resume of a running device suspends it for as long as it takes to load a new table. */
    if (!hold->holder || hold->span.to_ns != NO_TIME || event->kind == EVENT_DM_SUSPEND)
        begin(hold, model->subject.thread->process, model->now_ns);
    if (event->kind == EVENT_DM_RESUME)
        hold->span.to_ns = model->now_ns;
}

const struct memory_holder *memory_holder_during(const struct model *model, struct span wait)
{
    const struct memory_holder *holder = &model->memory_holder;

    return holder->process && holder->time_ns + HOLDER_LASTS_NS >= wait.from_ns ? holder : NULL;
}

void on_memory_held(struct model *model, uint64_t bytes)
{
    struct memory_holder *holder = &model->memory_holder;

    if (bytes <= holder->bytes && model->now_ns - holder->time_ns < ROUND_NS / 2)
        return;
    if (holder->process)
        entity_unpin(holder->process);
    *holder = (struct memory_holder){model->subject.thread->process, bytes, model->now_ns};
    entity_pin(holder->process);
}
