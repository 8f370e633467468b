/* The programs of probe_table.c in the kernel, and the memory that they share with us. */
#pragma once

#include "base/vec.h"
#include "bpf/include/abi.h"
#include "capture/probes/kernel_features.h"
#include "capture/probes/probe_table.h"

#define DEBUG_VARIABLE "IOTRAIL_DEBUG"

enum {
    KERNEL_ENOTSUPP = 524
};

enum probe_state {
    PROBE_UNWANTED,
    PROBE_WAITING, /* for its module */
    PROBE_LOADED,
    PROBE_ATTACHED,
    PROBE_MISSING,
};

struct probe {
    const struct probe_spec *spec;
    enum probe_state state;
    char hook[64];      /* the tracepoint or function */
    char problem[200];  /* why it is missing */
    char *verifier_log; /* its last lines, if the verifier has refused the program; or NULL */
    bool is_slower;     /* that made its object fall back on the build without direct reads */
    bool reported;      /* the caller's to use, as is the next */
    uint64_t skips_reported;
    size_t object;
    struct bpf_program *program;
    struct bpf_link *link;
};

struct probes {
    VEC(struct probe) list;
    struct probe_shared *shared;
    void *rings;
    size_t ring_stride;
    unsigned cpus; /* that have a ring */
    int doorbell_fd;
    uint16_t device_flags;  /* of all the traced devices; the caller keeps it up to date */
    uint16_t awaited_flags; /* the drivers whose probes wait for such a device */

    const struct probe_object *table;
    const struct probe_config *config;
    struct features *features;
    VEC(struct bpf_object *) objects; /* NULL for one that is not loaded */
};

/* By its program's name. */
struct probe *probes_find(const struct probes *probes, const char *program);

/* `prefix` is how its section's name starts, such as "iter/". */
bool probe_is_of_type(const struct probe *probe, const char *prefix);
bool probe_is_on_function(const struct probe *probe);
bool probe_has_hook(const struct probes *probes, const struct probe *probe);

/* Goes on without the probe, and without those that need it. */
void probes_give_up(struct probes *probes, struct probe *probe, const char *problem);

/* For a missing or slower probe: what is wrong and what that costs. The caller frees it. */
char *probe_describe_loss(const struct probe *probe);

/* Explains that tracing cannot go on without a missing probe. Returns `code`. */
int probe_fail_without(const struct probe *probe, int code, struct error *error);

/* A bit for each object of the table. */
uint32_t probes_loaded_objects(const struct probes *probes);

/* Attaches what is loaded. Call it again when a module may have come. */
int probes_attach(struct probes *probes, struct error *error);

/* Of a map in any loaded object, or a negative errno. */
int probes_map_fd(const struct probes *probes, const char *name);

void probes_detach(struct probes *probes);
void probes_close(struct probes *probes);

/* Runs an iterator program over every task, if it is attached. */
void probes_iterate(const struct probes *probes, const char *program);

/* How often the kernel has not run it, because it was running on that CPU already. */
uint64_t probe_skips(const struct probe *probe);
uint64_t program_skips(const struct bpf_program *program);

/* Silences libbpf, unless the environment asks for its messages. */
void probes_set_logging(void);

/* How many there can be, or a negative errno. */
int probes_count_cpus(struct error *error);

/* Explains why the kernel took no program at all. Returns `code`. */
int probes_refused(int code, struct error *error);

/* The name of the kernel function at `address`, valid until the next call, or NULL. */
const char *probes_name_symbol(void *probes, uint64_t address);
