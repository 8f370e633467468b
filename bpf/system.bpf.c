/* The layers beside storage. The object is not even opened unless one of them is on. */
#ifndef DIRECT_READS
#define DIRECT_READS 0
#endif

#include "ipc.bpf.c"
#include "irq.bpf.c"
#include "mm.bpf.c"
#include "proc.bpf.c"
#include "sched.bpf.c"
#include "syscalls.bpf.c"
