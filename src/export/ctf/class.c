/*
 * An event that LTTng also has gets its name and the fields that viewers look for, then whatever
 * else kinds.def gives it. Any other is "iotrail_" and its own name.
 */
#include "export/ctf/class.h"

#include <stdio.h>

#include "event/describe.h"
#include "event/schema.h"

// clang-format off
#define AS(name, member, type, conversion) {DESCRIBE(name, member, type, NULL), CTF_##conversion}
#define UNSIGNED(name, member) AS(name, member, UNSIGNED, NUMBER)
#define SIGNED(name, member) AS(name, member, SIGNED, NUMBER)
#define TEXT(name, member, type) AS(name, member, type, PLAIN)
#define TID(name, member) AS(name, member, THREAD, PLAIN)
#define PID(name, member) AS(name, member, THREAD, PID)
#define COMM(name, member) AS(name, member, THREAD, COMM)

#define DEV(name, member) AS(name, member, DEVICE, NUMBER)
#define RWBS AS("rwbs", block.op, ENUM, RWBS)
#define RANGE DEV("dev", block.device), AS("sector", block.sector, UNSIGNED, FIRST_SECTOR), \
    AS("nr_sector", block.bytes, UNSIGNED, SECTORS)
#define TASK TID("tid", thread), COMM("comm", thread)
#define BIO RANGE, RWBS, TASK
#define REQUEST RANGE, UNSIGNED("bytes", block.bytes), RWBS, TASK
#define COMPLETION RANGE, SIGNED("error", block.error), RWBS
#define REMAP RANGE, RWBS, DEV("old_dev", block.from_device), \
    UNSIGNED("old_sector", block.from_sector)
#define WAKE COMM("comm", sched.target), TID("tid", sched.target), SIGNED("prio", sched.priority), \
    UNSIGNED("target_cpu", sched.to_cpu)
#define VECTOR(source, name) \
    {EVENT_IRQ_ENTER, source, "x86_irq_vectors_" name "_entry", {UNSIGNED("vector", irq.number)}}, \
    {EVENT_IRQ_EXIT, source, "x86_irq_vectors_" name "_exit", {UNSIGNED("vector", irq.number)}}
#define RECLAIMED UNSIGNED("nr_reclaimed", memory.pages)

enum {
    EVERY_SYSCALL = -1
};

static const struct lttng_event {
    enum event_kind kind;
    int variant;
    const char *name;
    struct ctf_field fields[MAX_LTTNG_FIELDS + 1];
} lttng_events[] = {
    {EVENT_BLOCK_QUEUE, 0, "block_bio_queue", {BIO}},
    {EVENT_BLOCK_GET_REQUEST, 0, "block_getrq", {BIO}},
    {EVENT_BLOCK_BACK_MERGE, 0, "block_bio_backmerge", {BIO}},
    {EVENT_BLOCK_FRONT_MERGE, 0, "block_bio_frontmerge", {BIO}},
    {EVENT_BLOCK_REQUEST_MERGE, 0, "block_rq_merge", {REQUEST}},
    {EVENT_BLOCK_PLUG, 0, "block_plug", {TASK}},
    {EVENT_BLOCK_UNPLUG, 0, "block_unplug", {UNSIGNED("nr_rq", block.depth), TASK}},
    {EVENT_BLOCK_UNPLUG_ON_SLEEP, 0, "block_unplug", {UNSIGNED("nr_rq", block.depth), TASK}},
    {EVENT_BLOCK_INSERT, 0, "block_rq_insert", {REQUEST}},
    {EVENT_BLOCK_SPLIT, 0, "block_split", {BIO, UNSIGNED("new_sector", block.rest_sector)}},
    {EVENT_BLOCK_REMAP, 0, "block_bio_remap", {REMAP}},
    {EVENT_BLOCK_REQUEST_REMAP, 0, "block_rq_remap", {REMAP}},
    {EVENT_BLOCK_ISSUE, 0, "block_rq_issue", {REQUEST}},
    {EVENT_BLOCK_REQUEUE, 0, "block_rq_requeue", {RANGE, RWBS}},
    {EVENT_BLOCK_COMPLETE, 0, "block_rq_complete", {COMPLETION}},
    {EVENT_BLOCK_BIO_COMPLETE, 0, "block_bio_complete", {COMPLETION}},

    {EVENT_SCSI_DISPATCH, 0, "scsi_dispatch_cmd_start"},
    {EVENT_SCSI_REFUSED, 0, "scsi_dispatch_cmd_error"},
    {EVENT_SCSI_TIMEOUT, 0, "scsi_dispatch_cmd_timeout"},
    {EVENT_SCSI_DONE, 0, "scsi_dispatch_cmd_done"},
    {EVENT_SCSI_RECOVERY, 0, "scsi_eh_wakeup"},

    {EVENT_SWITCH, 0, "sched_switch", {
        COMM("prev_comm", thread), TID("prev_tid", thread), SIGNED("prev_prio", sched.priority),
        AS("prev_state", sched.state, ENUM, TASK_STATE), COMM("next_comm", sched.next),
        TID("next_tid", sched.next), SIGNED("next_prio", sched.next_priority)}},
    {EVENT_WAKE, 0, "sched_waking", {WAKE}},
    {EVENT_WAKE, SCHED_NEW_THREAD, "sched_wakeup_new", {WAKE}},
    {EVENT_MIGRATE, 0, "sched_migrate_task", {
        TASK, SIGNED("prio", sched.priority), UNSIGNED("orig_cpu", sched.from_cpu),
        UNSIGNED("dest_cpu", sched.to_cpu)}},

    {EVENT_SYSCALL_ENTER, EVERY_SYSCALL, "syscall_entry_"},
    {EVENT_SYSCALL_EXIT, EVERY_SYSCALL, "syscall_exit_", {SIGNED("ret", syscall.result)}},

    {EVENT_IRQ_ENTER, IRQ_DEVICE, "irq_handler_entry", {UNSIGNED("irq", irq.number)}},
    {EVENT_IRQ_EXIT, IRQ_DEVICE, "irq_handler_exit", {
        UNSIGNED("irq", irq.number), UNSIGNED("ret", irq.handled)}},
    VECTOR(IRQ_LOCAL_TIMER, "local_timer"),
    VECTOR(IRQ_RESCHEDULE, "reschedule"),
    VECTOR(IRQ_CALL_FUNCTION, "call_function"),
    VECTOR(IRQ_CALL_FUNCTION_SINGLE, "call_function_single"),
    VECTOR(IRQ_WORK, "irq_work"),
    {EVENT_SOFTIRQ_ENTER, 0, "irq_softirq_entry", {AS("vec", irq.softirq, ENUM, NUMBER)}},
    {EVENT_SOFTIRQ_EXIT, 0, "irq_softirq_exit", {AS("vec", irq.softirq, ENUM, NUMBER)}},
    {EVENT_TIMER_ENTER, TIMER_WHEEL, "timer_expire_entry"},
    {EVENT_TIMER_EXIT, TIMER_WHEEL, "timer_expire_exit"},
    {EVENT_TIMER_ENTER, TIMER_HIGH_RESOLUTION, "timer_hrtimer_expire_entry"},
    {EVENT_TIMER_EXIT, TIMER_HIGH_RESOLUTION, "timer_hrtimer_expire_exit"},
    {EVENT_WORK_ENTER, 0, "workqueue_execute_start"},
    {EVENT_WORK_EXIT, 0, "workqueue_execute_end"},

    {EVENT_FORK, 0, "sched_process_fork", {
        COMM("parent_comm", thread), TID("parent_tid", thread), PID("parent_pid", thread),
        COMM("child_comm", proc.child), TID("child_tid", proc.child), PID("child_pid", proc.child)}},
    {EVENT_EXEC, 0, "sched_process_exec", {TEXT("filename", proc.path, TEXT), TID("tid", thread)}},
    {EVENT_EXIT, 0, "sched_process_exit", {TASK}},

    {EVENT_SIGNAL_SEND, 0, "signal_generate", {
        UNSIGNED("sig", signal.signal), COMM("comm", signal.target), TID("pid", signal.target),
        AS("result", signal.outcome, ENUM, NUMBER)}},
    {EVENT_SIGNAL_DELIVER, 0, "signal_deliver", {UNSIGNED("sig", signal.signal)}},

    {EVENT_PAGE_FAULT, FAULT_USER, "x86_exceptions_page_fault_user"},
    {EVENT_PAGE_FAULT, 0, "x86_exceptions_page_fault_kernel"},
    {EVENT_RECLAIM_BEGIN, RECLAIM_DIRECT, "mm_vmscan_direct_reclaim_begin"},
    {EVENT_RECLAIM_END, RECLAIM_DIRECT, "mm_vmscan_direct_reclaim_end", {RECLAIMED}},
    {EVENT_RECLAIM_BEGIN, RECLAIM_CGROUP, "mm_vmscan_memcg_reclaim_begin"},
    {EVENT_RECLAIM_END, RECLAIM_CGROUP, "mm_vmscan_memcg_reclaim_end", {RECLAIMED}},
    {EVENT_RECLAIM_BEGIN, RECLAIM_KSWAPD, "mm_vmscan_kswapd_wake"},
    {EVENT_RECLAIM_END, RECLAIM_KSWAPD, "mm_vmscan_kswapd_sleep"},
};

const struct ctf_field ctf_context[] = {
    PID("pid", thread), TID("tid", thread), COMM("procname", thread), {{0}},
};
// clang-format on

/* Tells apart the events that LTTng has for one kind. */
static uint16_t variant_of(const struct event *event)
{
    switch (event->kind) {
    case EVENT_WAKE:
        return event->sched.flags & SCHED_NEW_THREAD;
    case EVENT_SYSCALL_ENTER:
    case EVENT_SYSCALL_EXIT:
        return event->syscall.syscall < SYSCALL_COUNT ? event->syscall.syscall : SYSCALL_UNKNOWN;
    case EVENT_IRQ_ENTER:
    case EVENT_IRQ_EXIT:
        return event->irq.source;
    case EVENT_TIMER_ENTER:
    case EVENT_TIMER_EXIT:
        return event->callback.timer;
    case EVENT_PAGE_FAULT:
        return event->memory.flags & FAULT_USER;
    case EVENT_RECLAIM_BEGIN:
    case EVENT_RECLAIM_END:
        return event->memory.reclaim;
    default:
        return 0;
    }
}

uint32_t ctf_class_key(const struct event *event)
{
    return (uint32_t)variant_of(event) << 8 | event->kind;
}

static const struct lttng_event *find_lttng_event(const struct event *event)
{
    for (size_t i = 0; i < ARRAY_SIZE(lttng_events); i++) {
        const struct lttng_event *known = &lttng_events[i];

        if (known->kind == event->kind &&
            (known->variant == variant_of(event) || known->variant == EVERY_SYSCALL))
            return known;
    }
    return NULL;
}

/* A name says more than the number that LTTng has for the same thing, so both are kept. */
static bool is_covered(const struct ctf_field *given, const struct field *field)
{
    for (; given->from.name; given++) {
        bool same_value = given->from.offset == field->offset && field->type != FIELD_ENUM &&
                          field->type != FIELD_DEVICE && given->conversion != CTF_SECTORS;

        if (same_value || strcmp(given->from.name, field->name) == 0)
            return true;
    }
    return false;
}

void ctf_class_describe(struct ctf_class *class, const struct event *event)
{
    static const struct lttng_event own = {.name = "iotrail_"};
    const struct kind *kind = &event_kinds[event->kind];
    const struct lttng_event *known = find_lttng_event(event);
    const char *suffix = known ? "" : kind->name;
    struct ctf_field *next = class->fields;

    if (!known)
        known = &own;
    if (known->variant == EVERY_SYSCALL)
        suffix = name_of(&syscall_names, variant_of(event));
    snprintf(class->name, sizeof(class->name), "%s%s", known->name, suffix);
    for (const struct ctf_field *field = known->fields; field->from.name; field++)
        *next++ = *field;
    for (const struct field *field = kind->fields; field->name; field++)
        if (!is_covered(known->fields, field))
            *next++ = (struct ctf_field){*field, CTF_PLAIN};
    *next = (struct ctf_field){0};
}

enum ctf_type ctf_field_type(const struct ctf_field *field)
{
    if (field->conversion == CTF_COMM)
        return CTF_STRING;
    switch (field->from.type) {
    case FIELD_UNSIGNED:
        return CTF_UNSIGNED;
    case FIELD_SIGNED:
    case FIELD_THREAD:
        return CTF_SIGNED;
    case FIELD_TOKEN:
        return CTF_HEX;
    case FIELD_BYTES:
        return CTF_SEQUENCE;
    default:
        return field->conversion == CTF_PLAIN ? CTF_STRING : CTF_UNSIGNED;
    }
}

unsigned ctf_field_size(const struct ctf_field *field)
{
    return MAX(field->from.size, sizeof(uint32_t));
}
