#include "export/iotrail/needs.h"

#include "base/units.h"
#include "event/schema.h"
#include "select/io_timing.h"

/* At each end of the stretch, for links that precede their events and waits that are sent late. */
#define MARGIN_NS (100 * NS_PER_MS)

/* A wait for memory is laid to those who dirtied pages this long before it. */
#define DIRTIERS_NS (5 * NS_PER_S)

/* A disk's first flush that ends in the window is judged by the writes since the one before. */
struct flush_pair {
    uint64_t earlier_ns;
    uint64_t first_ns;
};

#define CALLER(thread) (1ULL << 32 | (thread))
#define BLOCKER(thread) (2ULL << 32 | (thread))
#define DISK(device) (3ULL << 32 | (device)->disk->number)
#define EVERY_DISK (4ULL << 32)
#define EVERYTHING (5ULL << 32)
#define SUBMITTER(thread) (6ULL << 32 | (thread))
#define ADAPTER(device) (7ULL << 32 | (device)->scsi_host)

void needs_init(struct needs *needs, const struct model *model, const struct selection *selection)
{
    const struct selection_options *options = selection_options(selection);

    *needs = (struct needs){
        .model = model,
        .selection = selection,
        .from_ns = NO_TIME,
        .memory_wait_ns = NO_TIME,
        .first_call_id = UINT64_MAX,
        .to_ns = options->to_ns,
        .narrows_calls = selection_narrows_calls(selection),
    };
    if (!needs->narrows_calls)
        reach_add_root(&needs->reach, EVERYTHING);
}

/* What is under way as the window opens is evidence, from its own beginning. */
static uint64_t oldest_open_ns(const struct model *model, uint64_t now_ns)
{
    list_for_each (call, model_open_calls(model), struct call, open)
        now_ns = MIN(now_ns, call->start_ns);
    list_for_each (bio, model_bios_in_flight(model), struct bio, in_flight)
        now_ns = bio->spans_gap ? now_ns : MIN(now_ns, bio->queue_ns);
    return now_ns;
}

static void note_sleep(struct needs *needs, uint32_t sleeper, uint64_t awaited)
{
    reach_add_edge(&needs->reach, CALLER(sleeper), awaited);
    reach_add_edge(&needs->reach, BLOCKER(sleeper), awaited);
    reach_add_edge(&needs->reach, SUBMITTER(sleeper), awaited);
}

/* Dirty pages and reclaim tie every disk to every other. */
static bool waits_for_memory(struct blob frames)
{
    static const char *const marks[] = {"balance_dirty_pages", "reclaim", "shrink_", "mem_cgroup"};

    for (size_t i = 0; i < ARRAY_SIZE(marks) && frames.size; i++)
        if (memmem(frames.data, frames.size, marks[i], strlen(marks[i])))
            return true;
    return false;
}

static void join_disks(struct needs *needs, const struct device *one, const struct device *other)
{
    reach_add_edge(&needs->reach, DISK(one), DISK(other));
    reach_add_edge(&needs->reach, DISK(other), DISK(one));
}

/* A process brings in the disks that it uses, and a disk the kernel threads that serve it. */
static void note_bio(struct needs *needs, uint32_t thread, const struct bio *bio)
{
    /* A sleeper may have waited for another thread to get round to queueing its bio. */
    reach_add_edge(&needs->reach, DISK(bio->device), SUBMITTER(thread));
    if (bio->parent)
        join_disks(needs, bio->device, bio->parent->device);
    if (bio->submitter && (bio->submitter->process->flags & TASK_KERNEL))
        reach_add_edge(&needs->reach, DISK(bio->device), BLOCKER(thread));
    else
        reach_add_edge(&needs->reach, BLOCKER(thread), DISK(bio->device));
}

static void note_ties(struct needs *needs, const struct event *event,
                      const struct event_subject *subject)
{
    if (event->kind == EVENT_WAIT && event->wait.waker)
        note_sleep(needs, event->thread, BLOCKER(event->wait.waker));
    if (event->kind == EVENT_WAIT && event->wait.holder)
        note_sleep(needs, event->thread, BLOCKER(event->wait.holder));
    if (event->kind == EVENT_IPC_ENTER ||
        (event->kind == EVENT_WAIT_STACK && waits_for_memory(event->text.text)))
        note_sleep(needs, event->thread, EVERYTHING);
    if (event->kind == EVENT_JOURNAL_COMMIT && subject->device)
        reach_add_edge(&needs->reach, DISK(subject->device), BLOCKER(event->thread));
    if (event->kind == EVENT_BLOCK_QUEUE && subject->bio)
        note_bio(needs, event->thread, subject->bio);
}

void needs_note_event(struct needs *needs, uint64_t position, const struct event *event,
                      const struct event_subject *subject)
{
    const struct selection *selection = needs->selection;

    if (needs->from_ns == NO_TIME && event->time_ns >= selection_options(selection)->from_ns)
        needs->from_ns = oldest_open_ns(needs->model, selection_options(selection)->from_ns);
    needs->found_any = needs->found_any || (event_kinds[event->kind].role == ROLE_LISTED &&
                                            selection_has_event(selection, event, subject));
    if (event->kind == EVENT_WAIT_STACK && needs->from_ns != NO_TIME &&
        waits_for_memory(event->text.text))
        needs->memory_wait_ns = MIN(needs->memory_wait_ns, event->time_ns);
    if (!needs->narrows_calls)
        return;
    if (event->kind == EVENT_CALL_ENTER && subject->call) {
        uint64_t *entry = xmalloc(sizeof(*entry));

        *entry = position;
        map_put(&needs->open_calls, subject->call->id, entry);
    } else if (event->kind == EVENT_TASK) {
        bitset_put(&needs->selected, position, selection_has_thread(selection, subject->thread));
    } else if (event_kinds[event->kind].layer >= LAYER_SCHED) {
        bitset_put(&needs->selected, position, selection_has_event(selection, event, subject));
    }
    if (subject->command && subject->device && selection_has_event(selection, event, subject))
        reach_add_root(&needs->reach, DISK(subject->device));
    if (needs->from_ns != NO_TIME)
        note_ties(needs, event, subject);
}

/* For what ends now. The window's first event may end it, and it is then no longer open. */
static void cover(struct needs *needs, uint64_t start_ns)
{
    const struct selection_options *window = selection_options(needs->selection);
    uint64_t now_ns = model_audit(needs->model)->duration_ns;

    if (start_ns >= window->to_ns || now_ns < window->from_ns)
        return;
    if (needs->from_ns == NO_TIME)
        needs->from_ns = oldest_open_ns(needs->model, MIN(start_ns, window->from_ns));
    needs->to_ns = MAX(needs->to_ns, now_ns);
}

static void note_flush(struct needs *needs, const struct io *io)
{
    struct flush_pair *pair = map_get(&needs->flush_pairs, io->device->number);

    if (!pair) {
        pair = xmalloc(sizeof(*pair));
        *pair = (struct flush_pair){0, NO_TIME};
        map_put(&needs->flush_pairs, io->device->number, pair);
    }
    if (io->complete_ns < selection_options(needs->selection)->from_ns)
        pair->earlier_ns = io->issue_ns;
    else
        pair->first_ns = MIN(pair->first_ns, io->issue_ns);
}

/* A buffered write is shown with when its data was written back, and then flushed. */
static void cover_writeback(struct needs *needs, const struct io *io)
{
    bool carries = false;

    for (uint32_t i = 0; i < io->bio_count; i++)
        vec_for_each (writer, &io->bios[i]->root->writers)
            carries |= *writer >= needs->first_call_id && *writer <= needs->last_call_id;
    if (carries || (io->op == OP_FLUSH && map_remove(&needs->unflushed, io->device->number)))
        needs->to_ns = MAX(needs->to_ns, model_audit(needs->model)->duration_ns);
    if (carries)
        map_put(&needs->unflushed, io->device->number, needs);
}

void needs_note_io(struct needs *needs, const struct io *io)
{
    cover_writeback(needs, io);
    if (io->op == OP_FLUSH && io->issue_ns != NO_TIME)
        note_flush(needs, io);
    cover(needs, io_first_seen_ns(io));
    if (selection_has_io(needs->selection, io))
        reach_add_root(&needs->reach, DISK(io->device));
}

static void add_disks_of(struct needs *needs, const struct call *call)
{
    const struct file *file = call->file ? call->file : call->directory;

    vec_for_each (bio, &call->bios)
        reach_add_root(&needs->reach, DISK((*bio)->device));
    if (file && file->device) {
        reach_add_root(&needs->reach, DISK(file->device));
    } else if (file && file->filesystem && strncmp(file->filesystem->type, "nfs", 3) != 0) {
        vec_for_each (device, &file->filesystem->devices)
            reach_add_root(&needs->reach, DISK(*device));
    } else {
        /* It may have been about any disk, as sync is, and a call that this machine's nfsd serves.
         */
        reach_add_root(&needs->reach, EVERY_DISK);
    }
}

void needs_note_call(struct needs *needs, const struct call *call)
{
    uint64_t *position = map_remove(&needs->open_calls, call->id);
    bool selected = selection_has_call(needs->selection, call);

    if (position) {
        bitset_put(&needs->selected, *position, selected);
        bitset_put(&needs->has_bios, *position, call->bios.count);
        free(position);
    }
    if (!selected)
        return;
    needs->found_any = true;
    needs->first_call_id = MIN(needs->first_call_id, call->id);
    needs->last_call_id = MAX(needs->last_call_id, call->id);
    cover(needs, call->start_ns);
    add_disks_of(needs, call);
    reach_add_root(&needs->reach, CALLER(call->thread->number));
    if (call->api != API_SYSCALL)
        reach_add_root(&needs->reach, BLOCKER(call->thread->number));
    if (call->ender)
        reach_add_root(&needs->reach, BLOCKER(call->ender->number));
    if (call->worker)
        reach_add_root(&needs->reach, BLOCKER(call->worker->number));
}

void needs_finish(struct needs *needs)
{
    const struct catalog *catalog = model_catalog(needs->model);

    vec_for_each (device, &catalog->devices) {
        reach_add_edge(&needs->reach, EVERY_DISK, DISK(*device));
        vec_for_each (lower, &(*device)->lowers)
            join_disks(needs, *device, *lower);
        if ((*device)->is_scsi) {
            reach_add_edge(&needs->reach, DISK(*device), ADAPTER(*device));
            reach_add_edge(&needs->reach, ADAPTER(*device), DISK(*device));
        }
    }
    vec_for_each (filesystem, &catalog->filesystems)
        vec_for_each (member, &(*filesystem)->devices)
            join_disks(needs, (*filesystem)->devices.items[0], *member);
    if (needs->memory_wait_ns < needs->to_ns + (needs->to_ns != NO_TIME) && needs_everything(needs))
        needs->from_ns -= MIN(needs->from_ns, DIRTIERS_NS);
    map_for_each (entry, &needs->flush_pairs) {
        const struct flush_pair *pair = entry->value;

        if (pair->first_ns < needs->to_ns && needs_device(needs, (uint32_t)entry->key))
            needs->from_ns = MIN(needs->from_ns, pair->earlier_ns);
    }
    needs->from_ns -= MIN(needs->from_ns, MARGIN_NS);
    needs->to_ns += MIN(NO_TIME - needs->to_ns, MARGIN_NS);
}

void needs_free(struct needs *needs)
{
    vec_free(&needs->selected);
    vec_free(&needs->has_bios);
    reach_free(&needs->reach);
    map_free(&needs->unflushed);
    map_free_with_values(&needs->flush_pairs);
    map_free_with_values(&needs->open_calls);
}

bool needs_everything(const struct needs *needs)
{
    return reach_has(&needs->reach, EVERYTHING);
}

bool needs_caller(const struct needs *needs, uint32_t thread)
{
    return reach_has(&needs->reach, CALLER(thread));
}

bool needs_blocker(const struct needs *needs, uint32_t thread)
{
    return reach_has(&needs->reach, BLOCKER(thread)) ||
           reach_has(&needs->reach, SUBMITTER(thread)) || needs_everything(needs);
}

bool needs_device(const struct needs *needs, uint32_t number)
{
    const struct device *device = model_find_device(needs->model, number);

    return !device || reach_has(&needs->reach, DISK(device)) || needs_everything(needs);
}

bool needs_file(const struct needs *needs, uint64_t id)
{
    const struct file *file = model_find_file(needs->model, id);

    if (file && file->device)
        return needs_device(needs, file->device->number);
    return !file || !file->filesystem || !file->filesystem->devices.count ||
           needs_device(needs, file->filesystem->devices.items[0]->number);
}
