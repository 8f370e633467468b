/* The probes that need no module's types, as one object: each further one slows the start. */
#include "bpf/include/symbol.h"
#include "bpf/storage/bare.bpf.c"
#include "bpf/storage/block.bpf.c"
#include "bpf/storage/calls.bpf.c"
#include "bpf/storage/fs.bpf.c"
#include "bpf/storage/io_uring.bpf.c"
#include "bpf/storage/memory.bpf.c"
#include "bpf/storage/waits.bpf.c"
