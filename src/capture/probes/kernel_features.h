/* What this kernel has, from its BTF. Versions are never asked: backports defeat them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define BTF_FOLDER "/sys/kernel/btf/"

struct features;

int features_open(struct features **features, struct error *error);
void features_close(struct features *features);

/* Looks again for the modules that were absent. */
void features_refresh(struct features *features);

/* Whether `module`, which may be NULL, is loaded with its types. A built-in one is not. */
bool features_has_module(struct features *features, const char *module);

/* These look in the kernel proper, and in `module` unless it is NULL. */
bool features_has_function(struct features *features, const char *module, const char *name);
bool features_has_tracepoint(struct features *features, const char *module, const char *name);

/* In the kernel proper. */
bool features_has_typedef(struct features *features, const char *name);

/* In bytes, or -1. Without a `field`, the size of the type. */
int features_offset(struct features *features, const char *module, const char *type,
                    const char *field);

/* The argument's size in bytes, or -1. The first is 0. */
int features_tracepoint_argument_size(struct features *features, const char *name, unsigned index);

/* Calls `visit` for each enumerator of the kernel proper. */
void features_enumerators(struct features *features,
                          void (*visit)(void *context, const char *name, int32_t value),
                          void *context);

/* Zero if this process may load tracing programs. */
int features_check_privileges(struct error *error);

/* Zero if the kernel has the BPF helpers that the probes need. */
int features_check_age(struct features *features, struct error *error);

/* A typed probe in a module needs a handle on its BTF, which takes CAP_SYS_ADMIN. */
bool features_may_use_module_types(void);
