/* What the field macros of kinds.def stand for: each is the initialiser of schema.h's field. */
#pragma once

#include <stddef.h>

#define DESCRIBE(name, member, type, names)                                                      \
    {                                                                                            \
        name, FIELD_##type, offsetof(struct event, member), sizeof(((struct event *)0)->member), \
            names                                                                                \
    }
#define FIELD(payload, member, type) DESCRIBE(#member, payload.member, type, NULL)
#define ENUM(payload, member, names) DESCRIBE(#member, payload.member, ENUM, &(names))
#define FLAGS(payload, member, names) DESCRIBE(#member, payload.member, FLAGS, &(names))
#define LINK_FIELD(index) DESCRIBE("link" #index, links.links[index], TOKEN, NULL)
#define NO_FIELDS \
    {             \
        0         \
    }

/* For a loop over a kind's fields, which the compiler then reduces to straight-line code. */
#ifdef INSTRUMENTED
#define UNROLLED
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif
