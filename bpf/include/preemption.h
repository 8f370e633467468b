/*
 * From 7.0 a tracepoint's program can be preempted. Until it has run on, the kernel skips it for
 * every other thread on that CPU, which under load loses a few events in a hundred.
 */
#pragma once

#include "bpf/include/kernel.h"

#if DIRECT_READS

extern void bpf_preempt_disable(void) __ksym __weak;
extern void bpf_preempt_enable(void) __ksym __weak;
extern void bpf_local_irq_save(unsigned long *flags) __ksym __weak;
extern void bpf_local_irq_restore(unsigned long *flags) __ksym __weak;

static __always_inline void defer_preemption(void)
{
    if (config.preemptible)
        bpf_preempt_disable();
}

/*
 * A plain bpf_preempt_enable() would give way here, still inside the program. With interrupts off
 * it does not, and the kernel gives way a few instructions later, once the program is over.
 */
static __always_inline void allow_preemption(void)
{
    unsigned long flags;

    if (!config.preemptible)
        return;
    bpf_local_irq_save(&flags);
    bpf_preempt_enable();
    bpf_local_irq_restore(&flags);
}

/*
 * Starts the definition of a program that is frequent enough to matter. It can still be preempted
 * on its way in and out, and in the other build anywhere, so it must not rely on this.
 */
#define UNPREEMPTED(hook, name)                           \
    static __always_inline int name##_body(u64 *context); \
    SEC("tp_btf/" #hook) int name(u64 *context)           \
    {                                                     \
        defer_preemption();                               \
        name##_body(context);                             \
        allow_preemption();                               \
        return 0;                                         \
    }                                                     \
    static __always_inline int name##_body(u64 *context)

#else

#define UNPREEMPTED(hook, name) SEC("tp_btf/" #hook) int name(u64 *context)

#endif
