/* Turns samples into the names of their frames, and keeps what it has learnt of each process. */
#pragma once

#include "bpf/include/stack_abi.h"

struct resolver;

struct resolver *resolver_new(void);
void resolver_free(struct resolver *resolver);

/* Reads the process's mappings while it is still there. */
void resolver_meet(struct resolver *resolver, const struct stack_sample *sample);

/*
 * Frames joined by ';', innermost first, or NULL if the process cannot be read. The caller frees
 * it. A function without a name is FILE+0xOFFSET, and "..." stands for frames that are missing.
 */
char *resolver_name_frames(struct resolver *resolver, const struct stack_sample *sample);

/* Lets go of processes that have been silent, whose files would keep a filesystem busy. */
void resolver_tidy(struct resolver *resolver);
