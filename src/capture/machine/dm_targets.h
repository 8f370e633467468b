/* What a dm device is made of, which sysfs does not say. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The distinct types in its table, as "linear,crypt". False without CAP_SYS_ADMIN or a table. */
bool dm_read_targets(uint32_t device, char *text, size_t size);
