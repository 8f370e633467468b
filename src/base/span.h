/* A stretch of time, which is empty unless it ends after it begins. */
#pragma once

#include <stdint.h>

#include "base/macros.h"

struct span {
    uint64_t from_ns;
    uint64_t to_ns;
};

static inline uint64_t span_ns(struct span span)
{
    return span.to_ns > span.from_ns ? span.to_ns - span.from_ns : 0;
}

static inline struct span span_clip(struct span span, uint64_t from_ns, uint64_t to_ns)
{
    return (struct span){MAX(span.from_ns, from_ns), MIN(span.to_ns, to_ns)};
}
