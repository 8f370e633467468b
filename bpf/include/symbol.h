/* Naming kernel functions for capture. */
#pragma once

#include "bpf/include/ring.h"

/* Capture runs this on an address, which is far cheaper than reading /proc/kallsyms. */
SEC("raw_tp")
int name_symbol(u64 *context)
{
    static const char format[] = "%ps";
    u64 address = context[0];

    bpf_snprintf(shared.symbol, sizeof(shared.symbol), format, &address, sizeof(address));
    return 0;
}
