/* The model's insides, shared by the files of src/model alone. */
#pragma once

#include "base/map.h"
#include "base/pool.h"
#include "event/schema.h"
#include "event/source.h"
#include "model/evidence/ended_bios.h"
#include "model/evidence/load_log.h"
#include "model/observer.h"

/* What link events have said of a bio or a request whose own event is still to come. */
struct early_links {
    uint64_t time_ns;
    VEC(uint64_t) links;
    struct thread *origin;
    bool throttled;
    struct device *from_device; /* of a remap */
    struct device *to_device;
    uint64_t from_sector;
};

struct pages {
    struct map runs;
    struct list dirty; /* least recently dirtied first */
    struct list clean;
    size_t write_links;
};

/* Each callback has its own list, as most observers want only one or two. */
#define CALLBACKS(X) X(bio) X(io) X(call) X(command) X(flush_begun) X(peer_call)
#define DECLARE_LIST(callback) VEC(struct observer) callback;

struct observers {
    VEC(struct observer) of_kind[EVENT_KIND_COUNT];
    CALLBACKS(DECLARE_LIST)
};

enum {
    LOCAL_SENDS = 64
};

/* A send on a network socket whose other end is on this machine. */
struct local_send {
    struct thread *thread;
    uint64_t from_ns;
    uint64_t to_ns;
    uint16_t cpu;
};

struct peers {
    struct map channels;
    struct pool spare_calls;
    struct list open_calls;
    struct local_send local_sends[LOCAL_SENDS]; /* the latest ones */
    size_t local_send_count;
};

typedef VEC(struct setting *) setting_list;

struct recorded_settings {
    setting_list all;
    struct map by_owner;          /* of setting_lists */
    setting_list latency_targets; /* each io.latency that has ever been set */
};

struct model {
    struct trace_info info;
    uint32_t actions;
    bool chosen[EVENT_KIND_COUNT];
    struct observers observers;
    struct audit audit;
    struct catalog catalog;

    uint64_t now_ns;
    uint64_t ordinal; /* of the present event */
    struct event_subject subject;

    /* By the numbers that events use */
    struct map devices;
    struct map filesystems;
    struct map files;
    struct map cgroups;
    struct map threads;
    struct map stacks;
    struct map user_stacks;
    size_t user_stack_bytes;
    struct device *last_device;
    struct map paths; /* of struct path, by hash */

    VEC(struct thread *) spare_threads;
    VEC(struct process *) spare_processes;
    VEC(struct file *) spare_files;
    struct map cgroups_by_path; /* the latest with each, by its hash */
    struct recorded_settings settings;

    /* By token */
    struct map bios;
    struct map requests;
    struct map commands;
    struct map async_calls;
    struct map early_bio_links;
    struct map early_request_links;

    struct pool spare_bios;
    struct pool spare_requests;
    struct pool spare_calls;

    struct list bios_in_flight;
    struct list open_calls;
    struct list open_commands;
    struct pages pages;
    struct peers peers;

    struct ended_bios recent_bios;
    struct ended_bios housekeeping_bios;
    struct load_log writeback;
    struct global_sync global_sync;
    struct memory_holder memory_holder;
    struct read_pages *read_pages; /* NULL until the first read into the page cache */
    DEQUE(struct rpc) rpcs;
    struct map procedures; /* their names, by hash */
    size_t waits_kept;
    uint64_t waits_sweep_ns; /* not before this */
    DEQUE(struct span) gaps;
    uint64_t gap_until_ns;    /* zero before the first gap */
    uint64_t io_gap_until_ns; /* the same, of those that may lack an event of an I/O */
    uint64_t completions_missed;
};

void model_count_loss(struct model *model, enum loss_reason reason, struct blob what,
                      uint64_t count);
void model_add_notice(struct model *model, struct blob text);

/* A zeroed entity of the catalog's `kind`, but for its index and lease. It may be a recycled one.
 */
#define CATALOG_ADD(model, kind)                                                \
    ({                                                                          \
        __typeof__(*(model)->catalog.kind.items) added;                         \
        if ((model)->spare_##kind.count) {                                      \
            added = (model)->spare_##kind.items[--(model)->spare_##kind.count]; \
            *added = (__typeof__(*added)){.index = added->index};               \
        } else {                                                                \
            added = xcalloc(1, sizeof(*added));                                 \
            added->index = (uint32_t)(model)->catalog.kind.count;               \
            vec_push(&(model)->catalog.kind, added);                            \
        }                                                                       \
        added->lease.seen_ns = (model)->now_ns;                                 \
        added;                                                                  \
    })

static inline char *blob_copy(struct blob text)
{
    return xstrndup(text.data, text.size);
}

static inline bool model_is_fed(const struct model *model, enum event_kind kind)
{
    return model->chosen[kind] && kind_is_chosen(kind, model->info.layers, model->info.actions);
}

static inline bool model_in_gap(const struct model *model)
{
    return model->now_ns < model->gap_until_ns;
}

static inline bool model_in_io_gap(const struct model *model)
{
    return model->now_ns < model->io_gap_until_ns;
}

#define NOTIFY(model, callback, ...)                            \
    do {                                                        \
        vec_for_each (observer, &(model)->observers.callback)   \
            observer->callback(observer->context, __VA_ARGS__); \
    } while (0)
