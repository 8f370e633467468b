/* The model's insides, shared by the files of this folder alone. */
#pragma once

#include "base/map.h"
#include "model/model.h"

struct gap {
    uint64_t start_ns;
    uint64_t end_ns;
};

/* What link events have said of a bio or a request whose own event is still to come. */
struct prelude {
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
#define CALLBACKS(X) X(event) X(bio) X(io) X(call) X(command) X(flush_begun) X(peer_call)
#define DECLARE_LIST(callback) VEC(struct observer) callback;

struct observers {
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
    bool out_of_memory;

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
    struct device *last_device;
    struct map cgroups_by_path; /* the latest with each, by its hash */
    struct recorded_settings settings;

    /* By token */
    struct map bios;
    struct map requests;
    struct map commands;
    struct map async_calls;
    struct map bio_preludes;
    struct map request_preludes;

    struct list bios_in_flight;
    struct list open_calls;
    struct list open_commands;
    struct pages pages;
    struct peers peers;

    DEQUE(struct bio *) ended_bios;
    uint64_t ended_bios_dropped_ns; /* the latest end among them, or zero */
    size_t waits_kept;
    uint64_t waits_sweep_ns; /* not before this */
    DEQUE(struct gap) gaps;
    uint64_t gap_until_ns; /* zero before the first gap */
};

/* Failures are remembered, so that a handler can go on without the thing that it wanted. */
static inline bool model_check(struct model *model, bool allocated)
{
    model->out_of_memory |= !allocated;
    return allocated;
}

void *model_allocate(struct model *model, size_t size);
char *model_copy_text(struct model *model, struct blob text);
void model_count_loss(struct model *model, enum loss_reason reason, struct blob what,
                      uint64_t count);

static inline bool model_in_gap(const struct model *model)
{
    return model->now_ns < model->gap_until_ns;
}

#define NOTIFY(model, callback, ...)                            \
    do {                                                        \
        vec_for_each (observer, &(model)->observers.callback)   \
            observer->callback(observer->context, __VA_ARGS__); \
    } while (0)

/* The `_for` functions make what is not known yet. They return NULL for zero, or without memory. */

/* devices.c */
struct device *device_for_another(struct model *model, uint32_t number);

static inline struct device *device_for(struct model *model, uint32_t number)
{
    struct device *last = model->last_device;

    return LIKELY(last && last->number == number) ? last : device_for_another(model, number);
}

struct filesystem *filesystem_for(struct model *model, uint32_t number);
void on_device(struct model *model, const struct event *event);
void on_mount(struct model *model, const struct mount_event *event);
void devices_free(struct model *model);

/* files.c */
struct file *file_for(struct model *model, uint64_t id);
void on_file(struct model *model, const struct file_event *event);
void files_find_loop(struct model *model, struct device *loop);
void files_free(struct model *model);

/* tasks.c */
RARELY_CALLED struct thread *thread_add(struct model *model, uint32_t number);

static inline struct thread *thread_for(struct model *model, uint32_t number)
{
    struct thread *thread = number ? map_get(&model->threads, number) : NULL;

    return thread || !number ? thread : thread_add(model, number);
}

struct cgroup *cgroup_for(struct model *model, uint32_t id);
void on_task(struct model *model, struct thread *thread, const struct event *event);
void on_cgroup(struct model *model, const struct text_event *event);
struct cgroup *cgroup_at_path(const struct model *model, const char *path, size_t length);
void tasks_free(struct model *model);

/* settings.c */
void on_setting(struct model *model, const struct setting_event *event);
void settings_free(struct model *model);

/* bios.c */
struct bio *bio_begin(struct model *model, const struct block_event *event);
struct bio *bio_find(const struct model *model, const struct block_event *event);
void bio_end(struct model *model, struct bio *bio, enum completion completion, uint16_t cpu);
void bio_report_as_io(struct model *model, struct bio *bio, enum completion completion);
void bio_give_up(struct model *model, uint64_t token);
void on_queue(struct model *model, const struct block_event *event);
void on_bio_step(struct model *model, const struct event *event);
void on_split(struct model *model, const struct block_event *event);
void on_bio_complete(struct model *model, const struct event *event);
void bios_finish(struct model *model);

/* stacking.c */
void on_link(struct model *model, const struct event *event);
void on_remap(struct model *model, const struct event *event);
struct prelude *prelude_take(const struct model *model, struct map *preludes, uint64_t token);
void prelude_free(struct prelude *prelude);
void preludes_free(struct model *model);
void bio_attach(struct bio *bio, struct bio *parent);
bool bio_find_parent(struct model *model, struct bio *bio, const struct prelude *prelude);
bool bio_find_loop_parent(struct model *model, struct bio *bio, struct file *file, uint64_t offset);
struct bio *loop_bio_at(const struct model *model, const struct file *file, uint64_t offset);

/* owners.c */
void owners_add(struct model *model, struct bio *bio, struct owner owner);
void owners_inherit(struct model *model, struct bio *bio, const struct bio *from, uint64_t skip,
                    uint32_t bytes);
void owners_drop_front(struct bio *bio, uint32_t bytes);
void owners_assign(struct model *model, struct bio *bio, const struct block_event *event,
                   struct call *call, const struct thread *origin);

/* pages.c */
void on_dirty(struct model *model, const struct dirty_event *event);
void pages_note_write(struct model *model, const struct call *call);
void pages_write_back(struct model *model, struct bio *bio, struct file *file, uint64_t offset);
void pages_written(struct bio *bio);
void pages_free(struct model *model);

/* journal.c */
void on_journal(struct model *model, const struct event *event);
void journal_note_write(struct model *model, struct bio *bio);
void journal_written(struct bio *bio);
void journal_free(struct journal *journal);

/* requests.c */
void request_give_up(struct model *model, uint64_t token);
void on_request_step(struct model *model, const struct event *event);
void on_request_merge(struct model *model, const struct block_event *event);
void on_complete(struct model *model, const struct event *event);
void requests_finish(struct model *model);

/* driver_commands.c */
void driver_command_end(struct model *model, struct driver_command *command,
                        enum completion completion);
void on_command_sent(struct model *model, uint64_t token);
void on_cdb(struct model *model, const struct cdb_event *event);
void on_scsi_step(struct model *model, const struct event *event);
void on_scsi_recovery(struct model *model, uint32_t host);
void on_nvme_step(struct model *model, const struct event *event);
void driver_commands_finish(struct model *model);

/* driver_requests.c */
void driver_command_find_request(struct model *model, struct driver_command *command);
void driver_commands_note_request(struct model *model, struct io *io, const struct event *event);
struct bio *bio_about_to_be_sent(struct model *model, uint64_t token);
void on_md_flush(struct model *model, const struct block_event *event);
void on_command_link(struct model *model, const struct block_event *event);
struct bio *passthrough_bio(struct model *model, const struct block_event *event);

/* calls.c */
void on_call_enter(struct model *model, const struct call_event *event);
void on_call_exit(struct model *model, const struct call_event *event);
void on_call_path(struct model *model, struct blob path);
void on_call_worker(struct model *model, uint64_t request);
struct call *call_for_bio(struct model *model, struct bio *bio, const struct block_event *event,
                          const struct thread *origin);
struct call *call_by_id(const struct model *model, uint64_t id);
void call_add_bio(struct model *model, struct call *call, struct bio *bio);
void calls_finish(struct model *model);

/* waits.c */
void on_wait(struct model *model, const struct wait_event *event);
void on_wait_stack(struct model *model, struct blob frames);
void waits_trim(struct model *model, struct thread *thread);

/* peers.c */
void on_ipc_enter(struct model *model, const struct event *event);
void on_ipc_exit(struct model *model, const struct ipc_event *event);
void peers_note_wait(struct model *model, struct wait *wait);
void peers_finish(struct model *model);

/* evidence.c */
uint64_t evidence_horizon(const struct model *model);
void evidence_keep(struct model *model, struct bio *bio);
void evidence_trim(struct model *model);
void evidence_note_gap(struct model *model, uint64_t duration_ns);
void evidence_free(struct model *model);
