/* Whose I/O a device was busy with. */
#pragma once

#include "base/units.h"
#include "explain/account.h"

/* Less than this, beside an I/O on its device, is no reason for it to be slow. */
#define HEAVY_LOAD_BYTES MIB

struct load {
    const struct process *process; /* or NULL */
    const struct file *file;       /* the first of its files that was seen, or NULL */
    uint64_t bios;
    uint64_t bytes;
    uint64_t written_bytes;
};

struct rivals {
    struct load all;
    struct load own;   /* the waiting process's */
    struct load rival; /* the largest other's, if that is a good part of it all */
};

/* What the device had, or took in, during the span, leaving out `except`. */
struct rivals rivals_on(const struct model *model, const struct device *device, struct span span,
                        const struct process *waiter, const struct bio *except);

/* One process's part of the same. */
struct load load_of(const struct model *model, const struct device *device, struct span span,
                    const struct process *process);

/* Who has most of the bio's bytes, or filled its commit, or else submitted it; or NULL. */
const struct process *bio_principal(const struct bio *bio);
