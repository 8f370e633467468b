/*
 * The system probes for kernels with bpf_rdonly_cast(). On the others, libbpf would look for that
 * function in the modules, which takes CAP_SYS_ADMIN.
 */
#define DIRECT_READS 1

#include "bpf/system/system.bpf.c"
