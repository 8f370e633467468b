#include "stats/usage.h"

#include <math.h>

#include "model/labels.h"
#include "select/call_outcome.h"
#include "select/io_timing.h"

static inline struct process_usage *process_usage(struct usage *usage,
                                                  const struct process *process)
{
    struct process_usage *record = by_index_get(&usage->processes, process->index, sizeof(*record));

    record->process = process;
    return record;
}

static inline struct file_usage *file_usage(struct usage *usage, const struct owner *owner)
{
    struct file_usage *record = by_index_get(&usage->files, owner->file->index, sizeof(*record));

    record->file = owner->file;
    record->path = owner->path ? owner->path : owner->file->path;
    return record;
}

static inline struct cgroup_usage *cgroup_usage(struct usage *usage, const struct cgroup *cgroup)
{
    struct cgroup_usage *record = by_index_get(&usage->cgroups, cgroup->index, sizeof(*record));

    record->cgroup = cgroup;
    return record;
}

static inline void add_traffic(struct traffic *traffic, bool writes, uint64_t bytes)
{
    *(writes ? &traffic->write_bytes : &traffic->read_bytes) += bytes;
}

static void charge_owner(struct usage *usage, const struct bio *bio, const struct owner *owner,
                         uint64_t bytes)
{
    bool writes = bio->op == OP_WRITE;
    struct process_usage *process = owner->process ? process_usage(usage, owner->process) : NULL;
    struct file_usage *file = owner->file ? file_usage(usage, owner) : NULL;
    struct cgroup_usage *cgroup = owner->cgroup ? cgroup_usage(usage, owner->cgroup) : NULL;

    add_traffic(process ? &process->traffic : &usage->unowned, writes, bytes);
    if (file)
        add_traffic(&file->traffic, writes, bytes);
    if (cgroup)
        add_traffic(&cgroup->traffic, writes, bytes);
    if (usage->on_charge)
        usage->on_charge(usage->charge_context, bio, owner, bytes);
}

/* `bytes` of the bio reached the selected devices; its owners share them. */
static void charge_owners(struct usage *usage, const struct bio *bio, uint64_t bytes)
{
    if (!bio->owner_count)
        add_traffic(&usage->unowned, bio->op == OP_WRITE, bytes);
    for (const struct owner *owner = bio->owners; owner < bio->owners + bio->owner_count; owner++)
        charge_owner(usage, bio, owner,
                     bytes == bio->bytes ? owner->bytes : owner->bytes * bytes / bio->bytes);
}

static bool is_selected(const struct usage *usage, const struct bio *bio)
{
    return selection_has_extent(usage->scope.selection, bio->device, bio->sector, bio->bytes);
}

/* A selection of members sees part of a striped bio, and a mirrored one more than once. */
static uint64_t bytes_selected_beneath(const struct usage *usage, const struct bio *root)
{
    uint64_t bytes = 0;

    for (const struct bio *bio = root->first_child; bio; bio = bio_next_in_tree(root, bio))
        if (is_selected(usage, bio) && !is_selected(usage, bio->parent))
            bytes += bio->bytes;
    return MIN(bytes, root->bytes);
}

static void add_latency(struct usage *usage, const struct bio *bio)
{
    const struct process *process = bio->owner_count ? bio->owners[0].process : NULL;
    uint64_t latency_ns = time_between(bio->queue_ns, bio->complete_ns);

    if (!process && bio->submitter)
        process = bio->submitter->process;
    if (!process || bio->spans_gap || bio->is_piece || latency_ns == NO_TIME)
        return;
    histogram_add(&process_usage(usage, process)->latency, latency_ns);
}

static uint64_t *written_as(struct amplification *amplification, enum io_content content)
{
    switch (content) {
    case CONTENT_DATA:
        return &amplification->data_bytes;
    case CONTENT_JOURNAL:
        return &amplification->journal_bytes;
    case CONTENT_METADATA:
        return &amplification->metadata_bytes;
    default:
        return &amplification->other_bytes;
    }
}

/* Other tools' traces cannot tell data from the rest, so what is unknown counts. */
static bool carries_file_data(const struct bio *bio)
{
    return bio->content == CONTENT_DATA || bio->content == CONTENT_READAHEAD ||
           bio->content == CONTENT_UNKNOWN;
}

/* A loop device's file is written back long after the loop's own bios were counted. */
static bool was_counted_above(const struct usage *usage, const struct bio *bio)
{
    const struct file *file = bio->repeats_upper && bio->owner_count ? bio->owners[0].file : NULL;

    return file && file->loop && selection_has_whole_device(usage->scope.selection, file->loop);
}

static void on_bio(void *context, struct bio *bio)
{
    struct usage *usage = context;

    if (bio->complete_ns == NO_TIME || bio_was_turned_away(bio) ||
        !selection_has_time(usage->scope.selection, bio_first_seen_ns(bio)))
        return;

    bool selected = is_selected(usage, bio);
    bool wrote = bio->op == OP_WRITE && !bio->error;

    if (selected && wrote && !bio->first_child && !bio->device->lowers.count)
        usage->amplification.disk_bytes += bio->bytes;
    if (bio->parent || was_counted_above(usage, bio))
        return;

    uint64_t bytes = selected ? bio->bytes : bytes_selected_beneath(usage, bio);

    if (selected || bytes)
        add_latency(usage, bio);
    if (wrote)
        *written_as(&usage->amplification, bio->content) += bytes;
    if (bytes && (wrote || (bio->op == OP_READ && !bio->error)) && carries_file_data(bio))
        charge_owners(usage, bio, bytes);
}

/* With many processes and files, those of a bio are seldom in the cache when it ends. */
static void on_event(void *context, const struct event *event UNUSED,
                     const struct event_subject *subject)
{
    const struct usage *usage = context;

    if (!subject->bio || !subject->bio->owner_count)
        return;

    const struct owner *owner = subject->bio->owners;

    if (owner->file)
        by_index_fetch(&usage->files, owner->file->index, offsetof(struct file_usage, slowest_id));
    if (owner->process)
        by_index_fetch(&usage->processes, owner->process->index,
                       offsetof(struct process_usage, latency.rows));
}

static bool is_queueing(enum event_kind kind)
{
    return kind == EVENT_BLOCK_QUEUE;
}

static void add_waiting(struct file_usage *file, uint64_t calls, uint64_t waited_ns,
                        uint64_t slowest_ns, uint64_t slowest_id)
{
    file->calls += calls;
    file->waited_ns += waited_ns;
    if (slowest_ns >= file->slowest_ns && calls) {
        file->slowest_ns = slowest_ns;
        file->slowest_id = slowest_id;
    }
}

static void on_call(void *context, struct call *call)
{
    struct usage *usage = context;
    enum call_direction direction = call_direction(call->type);
    uint64_t bytes = call_bytes_moved(call);
    uint64_t call_ns = time_between(call->start_ns, call->end_ns);

    if (call->file && call_ns != NO_TIME && selection_has_call(usage->scope.selection, call))
        add_waiting(file_usage(usage, &(struct owner){.file = call->file, .path = call->file_path}),
                    1, call_ns, call_ns, call->id);
    if (!bytes || !selection_has_time(usage->scope.selection, call->start_ns) ||
        !selection_has_call_place(usage->scope.selection, call))
        return;

    struct process_usage *record = process_usage(usage, call->thread->process);

    if (record)
        add_traffic(&record->asked, direction == CALL_WRITES, bytes);
}

void usage_observe(struct usage *usage, struct scope scope)
{
    *usage = (struct usage){scope};
    model_observe(scope.model, &(struct observer){usage, on_event, .bio = on_bio, .call = on_call,
                                                  .wants = is_queueing});
}

static uint64_t total_bytes(const void *slot)
{
    const struct traffic *traffic = *(void *const *)slot;

    return traffic->read_bytes + traffic->write_bytes;
}

static int compare_busiest_first(const void *a, const void *b)
{
    return (total_bytes(a) < total_bytes(b)) - (total_bytes(a) > total_bytes(b));
}

bool process_usage_is_idle(const struct process_usage *usage)
{
    return !usage->traffic.read_bytes && !usage->traffic.write_bytes && !usage->latency.count;
}

static int compare_processes(const void *a, const void *b)
{
    int order = compare_busiest_first(a, b);

    return order ? order
                 : process_usage_is_idle(*(void *const *)a) -
                       process_usage_is_idle(*(void *const *)b);
}

/* A layer may write less than it is given, and a bio whose parent is unknown is counted twice. */
static void balance(struct amplification *amplification)
{
    uint64_t *parts[] = {&amplification->data_bytes, &amplification->journal_bytes,
                         &amplification->metadata_bytes, &amplification->other_bytes};
    uint64_t left = amplification->disk_bytes;

    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
        *parts[i] = MIN(*parts[i], left);
        left -= *parts[i];
    }
    amplification->copy_bytes = left;
}

static int compare_cgroup_paths(const void *a, const void *b)
{
    const char *left = (*(struct cgroup_usage *const *)a)->cgroup->path;
    const char *right = (*(struct cgroup_usage *const *)b)->cgroup->path;

    return strcmp(left ? left : "", right ? right : "");
}

/* Files without a path differ from each other, and come first. */
static int compare_file_paths(const void *a, const void *b)
{
    const struct file_usage *left = *(struct file_usage *const *)a;
    const struct file_usage *right = *(struct file_usage *const *)b;

    if (left->path && right->path) {
        const char *left_home = file_container(left->file),
                   *right_home = file_container(right->file);
        int order = strcmp(left->path, right->path);

        /* Every container of one image has the same paths. */
        return order ? order : strcmp(left_home ? left_home : "", right_home ? right_home : "");
    }
    if (left->path || right->path)
        return left->path ? 1 : -1;
    return (left->file->index > right->file->index) - (left->file->index < right->file->index);
}

static void join_file(void *record, const void *repeat)
{
    struct file_usage *first = record;
    const struct file_usage *more = repeat;
    const struct file *file = more->file;

    add_waiting(first, more->calls, more->waited_ns, more->slowest_ns, more->slowest_id);
    if (!first->earlier_files++)
        vec_push(&first->joined, first->file->index);
    vec_push(&first->joined, file->index);
    if (file->index > first->file->index)
        first->file = file;
}

/*
 * One path has several records if it was removed and made again, as a database's journal is for
 * each transaction, or is in several cgroup hierarchies. Indexes no longer find them afterwards.
 */
static void join_by_path(struct by_index *table, int (*compare)(const void *, const void *),
                         void (*join)(void *record, const void *repeat))
{
    void **records = table->records.items;
    size_t kept = 0;

    vec_sort(&table->records, compare);
    for (size_t i = 0; i < table->records.count; i++) {
        if (!kept || compare(&records[kept - 1], &records[i]) != 0) {
            records[kept++] = records[i];
            continue;
        }

        struct traffic *first = records[kept - 1];
        const struct traffic *repeat = records[i];

        first->read_bytes += repeat->read_bytes;
        first->write_bytes += repeat->write_bytes;
        if (join)
            join(first, repeat);
        free(records[i]);
    }
    table->records.count = kept;
    vec_free(&table->slots);
}

static int compare_most_waited_first(const void *a, const void *b)
{
    uint64_t left_ns = (*(struct file_usage *const *)a)->waited_ns;
    uint64_t right_ns = (*(struct file_usage *const *)b)->waited_ns;

    return left_ns == right_ns ? compare_file_paths(a, b) : left_ns < right_ns ? 1 : -1;
}

/* The records without traffic come last, and stay just past the end until they are freed. */
static void rank_waited_files(struct usage *usage)
{
    vec_for_each (record, &usage->files.records) {
        if (((struct file_usage *)*record)->calls)
            vec_push(&usage->waited_files, *record);
        usage->idle_files += !total_bytes(record);
    }
    usage->files.records.count -= usage->idle_files;
    vec_sort(&usage->waited_files, compare_most_waited_first);
}

void usage_finish(struct usage *usage)
{
    struct amplification *amplification = &usage->amplification;
    uint64_t answered_bytes = 0;

    join_by_path(&usage->files, compare_file_paths, join_file);
    join_by_path(&usage->cgroups, compare_cgroup_paths, NULL);
    vec_sort(&usage->processes.records, compare_processes);
    vec_sort(&usage->files.records, compare_busiest_first);
    vec_sort(&usage->cgroups.records, compare_busiest_first);
    rank_waited_files(usage);
    vec_for_each (record, &usage->processes.records) {
        const struct process_usage *process = *record;

        amplification->asked_bytes += process->asked.write_bytes;
        answered_bytes += process->asked.write_bytes ? process->traffic.write_bytes : 0;
    }
    balance(amplification);
    amplification->has_data = answered_bytes || amplification->data_bytes;
    amplification->unasked_bytes =
        amplification->data_bytes - MIN(answered_bytes, amplification->data_bytes);
}

void usage_free(struct usage *usage)
{
    usage->files.records.count += usage->idle_files;
    vec_free(&usage->waited_files);
    vec_for_each (record, &usage->processes.records)
        histogram_free(&((struct process_usage *)*record)->latency);
    vec_for_each (record, &usage->files.records)
        vec_free(&((struct file_usage *)*record)->joined);
    by_index_free(&usage->processes);
    by_index_free(&usage->files);
    by_index_free(&usage->cgroups);
}

double amplification_factor(const struct amplification *amplification)
{
    if (!amplification->asked_bytes)
        return NAN;
    return (double)amplification->disk_bytes /
           (double)(amplification->asked_bytes + amplification->unasked_bytes);
}
