/* The probes that need no module's types, as one object: each further one slows the start. */
#ifndef DIRECT_READS
#define DIRECT_READS 0
#endif

#include "block.bpf.c"
#include "calls.bpf.c"
#include "fs.bpf.c"
#include "io_uring.bpf.c"
#include "waits.bpf.c"

/* Capture runs this on an address, which is far cheaper than reading /proc/kallsyms. */
SEC("raw_tp")
int name_symbol(u64 *context)
{
    static const char format[] = "%ps";
    u64 address = context[0];

    bpf_snprintf(shared.symbol, sizeof(shared.symbol), format, &address, sizeof(address));
    return 0;
}
