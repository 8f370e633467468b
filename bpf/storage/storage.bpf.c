/* The probes that need no module's types, as one object: each further one slows the start. */
#include "bpf/storage/bare.bpf.c"
#include "bpf/storage/block.bpf.c"
#include "bpf/storage/calls.bpf.c"
#include "bpf/storage/fs.bpf.c"
#include "bpf/storage/io_uring.bpf.c"
#include "bpf/storage/waits.bpf.c"

/* Capture runs this on an address, which is far cheaper than reading /proc/kallsyms. */
SEC("raw_tp")
int name_symbol(u64 *context)
{
    static const char format[] = "%ps";
    u64 address = context[0];

    bpf_snprintf(shared.symbol, sizeof(shared.symbol), format, &address, sizeof(address));
    return 0;
}
