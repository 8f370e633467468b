/* Running, and waiting for a CPU. */
#include "explain/reasons/conditions.h"
#include "explain/reasons/families.h"

const struct reason cpu_kernel = {
    .id = "cpu.kernel",
    .stage = STAGE_CPU,
    .text = "running in the kernel",
    .sentence = "running in the kernel",
};

const struct reason cpu_completion = {
    .id = "cpu.completion",
    .stage = STAGE_CPU,
    .text = "from the I/O's end to the wake-up",
    .sentence = "between the end of its I/O and its wake-up",
};

const struct reason cpu_async = {
    .id = "cpu.submission",
    .stage = STAGE_CPU,
    .text = "submitting or ending an io_uring or aio request",
    .sentence = "being submitted and ended",
};

static void blame_occupant(const struct model *model UNUSED, struct cause *cause)
{
    cause->culprit.process = cause->other ? cause->other->process : NULL;
}

static const struct reason runqueue_cpu = {
    .id = "runqueue.cpu",
    .stage = STAGE_RUNQUEUE,
    .text = "a CPU",
    .sentence = "for a CPU[, which {culprit} was using]",
    .blame = blame_occupant,
    .advice =
        (const struct advice[]){
            /* Documentation/admin-guide/cgroup-v2.rst, "Cpuset" */
            {by_stranger, "Keep {culprit} off its CPUs, with taskset or cpuset.cpus."},
            {0},
        },
};

const struct reason runqueue_completion = {
    .id = "runqueue.completion",
    .stage = STAGE_RUNQUEUE,
    .text = "a CPU for the kernel thread that ends its I/O",
    .sentence = "for the kernel thread that ends its I/O to get a CPU[, which {culprit} was using]",
    .blame = blame_occupant,
    .advice =
        (const struct advice[]){
            /* Documentation/admin-guide/cgroup-v2.rst, "Cpuset" */
            {by_stranger, "Keep {culprit} off the CPUs that take the device's interrupts, with "
                          "taskset or cpuset.cpus."},
            {0},
        },
};

/* No advice: the thread may be waiting for something else inside its submit. */
const struct reason runqueue_unreaped = {
    .id = "runqueue.unreaped",
    .stage = STAGE_RUNQUEUE,
    .text = "its thread to pick up the finished I/O",
    .sentence = "for its own thread to pick up the finished I/O",
};

static void blame_cpu_limit(const struct model *model, struct cause *cause)
{
    cause->culprit.cgroup = limiting_cgroup(model, cause->thread->process->cgroup, "cpu.max", NULL);
}

static const struct reason throttle_cpu_max = {
    .id = "throttle.cpu_max",
    .stage = STAGE_THROTTLE,
    .text = "a cgroup's cpu.max",
    .sentence = "for the next period of cpu.max[ in {culprit}], whose CPU time was used up",
    .blame = blame_cpu_limit,
    .advice = (const struct advice[]){{NULL, "Raise cpu.max[ in {culprit}]."}, {0}},
};

const struct reason *reason_of_runnable(const struct wait *wait)
{
    if (wait->flags & WAIT_END_UNSEEN)
        return &unknown_end_unseen;
    return wait->flags & WAIT_CPU_THROTTLED ? &throttle_cpu_max : &runqueue_cpu;
}

const struct reason *const cpu_reasons[] = {
    &cpu_kernel,          &cpu_completion,    &cpu_async,        &runqueue_cpu,
    &runqueue_completion, &runqueue_unreaped, &throttle_cpu_max, NULL,
};
