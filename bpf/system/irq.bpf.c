/* Interrupts, and the work that they put off: soft interrupts, timers and work items. */
#pragma once

#include "bpf/include/introduce.h"

static __always_inline int send_irq(enum event_kind kind, u32 source, u32 number, bool handled)
{
    struct event *event = event_begin_here(kind, 0);

    if (!event)
        return 0;
    event->irq.source = source;
    event->irq.number = number;
    event->irq.handled = handled;
    event_commit(event, kind);
    return 0;
}

SEC("tp_btf/irq_handler_entry")
int irq_enter(u64 *context)
{
    const struct irqaction *action = (struct irqaction *)context[1];
    struct event *event = event_begin_here(EVENT_IRQ_ENTER, 0);

    if (!event)
        return 0;
    event->irq.number = (u32)context[0];
    bpf_probe_read_kernel_str(event->irq.name, sizeof(event->irq.name), action->name);
    event_commit(event, EVENT_IRQ_ENTER);
    return 0;
}

SEC("tp_btf/irq_handler_exit")
int irq_exit(u64 *context)
{
    return send_irq(EVENT_IRQ_EXIT, IRQ_DEVICE, (u32)context[0], (u32)context[2] != 0);
}

#if defined(__TARGET_ARCH_x86)
#define VECTOR(name, source)                                              \
    SEC("tp_btf/" #name "_entry")                                         \
    int name##_enter(u64 *context)                                        \
    {                                                                     \
        return send_irq(EVENT_IRQ_ENTER, source, (u32)context[0], false); \
    }                                                                     \
    SEC("tp_btf/" #name "_exit")                                          \
    int name##_exit(u64 *context)                                         \
    {                                                                     \
        return send_irq(EVENT_IRQ_EXIT, source, (u32)context[0], true);   \
    }

VECTOR(local_timer, IRQ_LOCAL_TIMER)
VECTOR(reschedule, IRQ_RESCHEDULE)
VECTOR(call_function, IRQ_CALL_FUNCTION)
VECTOR(call_function_single, IRQ_CALL_FUNCTION_SINGLE)
VECTOR(irq_work, IRQ_WORK)
#endif

static __always_inline int send_softirq(enum event_kind kind, u32 number)
{
    struct event *event = event_begin_here(kind, 0);

    if (!event)
        return 0;
    event->irq.softirq = number;
    event_commit(event, kind);
    return 0;
}

SEC("tp_btf/softirq_entry")
int softirq_enter(u64 *context)
{
    return send_softirq(EVENT_SOFTIRQ_ENTER, (u32)context[0]);
}

SEC("tp_btf/softirq_exit")
int softirq_exit(u64 *context)
{
    return send_softirq(EVENT_SOFTIRQ_EXIT, (u32)context[0]);
}

/* The function's address goes in the tail, as a stack of one frame, for capture to name. */
static __always_inline int begin_callback(enum event_kind kind, u32 thread, u64 function, u32 timer)
{
    struct ring *ring = this_ring();
    struct event *event = ring ? event_begin_with_tail(ring, kind, thread, 1) : NULL;

    if (!event)
        return 0;
    *(u64 *)(event + 1) = function;
    event->callback.function.size = sizeof(function);
    event->callback.timer = timer;
    event_commit_with_tail(event, kind, 1);
    return 0;
}

static __always_inline int end_callback(enum event_kind kind, u32 thread, u32 timer)
{
    struct event *event = event_begin_here(kind, thread);

    if (!event)
        return 0;
    event->callback.timer = timer;
    event_commit(event, kind);
    return 0;
}

SEC("tp_btf/timer_expire_entry")
int timer_enter(u64 *context)
{
    const struct timer_list *timer = (struct timer_list *)context[0];

    return begin_callback(EVENT_TIMER_ENTER, 0, address_of(timer->function), TIMER_WHEEL);
}

SEC("tp_btf/timer_expire_exit")
int timer_exit(u64 *context)
{
    return end_callback(EVENT_TIMER_EXIT, 0, TIMER_WHEEL);
}

SEC("tp_btf/hrtimer_expire_entry")
int hrtimer_enter(u64 *context)
{
    const struct hrtimer *timer = (struct hrtimer *)context[0];

    return begin_callback(EVENT_TIMER_ENTER, 0, address_of(timer->function), TIMER_HIGH_RESOLUTION);
}

SEC("tp_btf/hrtimer_expire_exit")
int hrtimer_exit(u64 *context)
{
    return end_callback(EVENT_TIMER_EXIT, 0, TIMER_HIGH_RESOLUTION);
}

SEC("tp_btf/workqueue_execute_start")
int work_enter(u64 *context)
{
    const struct work_struct *work = (struct work_struct *)context[0];

    return begin_callback(EVENT_WORK_ENTER, introduce(bpf_get_current_task_btf()),
                          address_of(work->func), 0);
}

SEC("tp_btf/workqueue_execute_end")
int work_exit(u64 *context)
{
    return end_callback(EVENT_WORK_EXIT, (u32)bpf_get_current_pid_tgid(), 0);
}
