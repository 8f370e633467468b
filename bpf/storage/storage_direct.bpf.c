/* The storage probes for kernels with bpf_rdonly_cast(). One way of reading halves their size. */
#define DIRECT_READS 1

#include "bpf/storage/storage.bpf.c"
