/* The probes of `watch` for kernels with bpf_rdonly_cast(). */
#define DIRECT_READS 1

#include "bpf/watch/watch.bpf.c"
