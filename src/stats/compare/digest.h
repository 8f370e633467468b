/* What a comparison needs of one trace. Its size is bounded, and it outlives the model. */
#pragma once

#include "select/scope.h"
#include "stats/compare/measure.h"

typedef VEC(struct measure *) measure_list;

struct device_digest {
    char *name;
    uint64_t io_count;
    double depth;      /* the mean, while it has any request; NAN where that is not known */
    double sequential; /* the share of its reads and writes; likewise */
};

struct setting_digest {
    uint8_t scope; /* enum setting_scope */
    char *owner;
    char *name;
    char *value; /* NULL for a cgroup's file that sets no limit */
};

struct digest {
    uint64_t duration_ns;
    uint64_t call_count;
    uint64_t io_count;
    bool complete;
    measure_list calls;        /* by application and type */
    measure_list pooled_calls; /* by type */
    measure_list ios;          /* by device and operation */
    VEC(struct device_digest) devices;
    VEC(struct setting_digest) settings;
};

struct digester;

/* Observes the model, and fills in `digest`, which starts zeroed. */
struct digester *digester_new(struct digest *digest, struct scope scope);

/* After the trace has been read, and before the model is freed. Frees the digester. */
void digester_finish(struct digester *digester);

void digest_free(struct digest *digest);
