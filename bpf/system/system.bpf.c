/* The layers beside storage. The object is not even opened unless one of them is on. */
#include "bpf/system/ipc.bpf.c"
#include "bpf/system/irq.bpf.c"
#include "bpf/system/mm.bpf.c"
#include "bpf/system/proc.bpf.c"
#include "bpf/system/sched.bpf.c"
#include "bpf/system/syscalls.bpf.c"
