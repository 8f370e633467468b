#include "export/iotrail/sieve.h"

#include "base/units.h"
#include "event/schema.h"

enum {
    PAGE_BYTES = 4096,
    MAX_FOLLOWED_BYTES = 16 << 20, /* a longer dirtying is simply kept */
};

/* A file's node is its id. */
#define THREAD_NODE(thread) (1ULL << 32 | (thread))

typedef VEC(uint64_t) positions;

struct sifted_thread {
    bool in_kept_call;
    bool in_dropped_call;
    bool in_selected_call;
    bool dropped_entry; /* its latest, which a path may follow */
    uint64_t stack;     /* one past the position of the stack for its next wait, or zero */
    uint64_t io_stack;  /* likewise, of its latest user stack of I/O before the stretch */
};

/* Work is evidence for the commit that writes it, which may be under way as the stretch begins. */
struct sifted_journal {
    positions running;
    positions committing;
    bool announces_commits;
};

static void *record_for(struct map *records, uint64_t key, size_t size)
{
    void *record = map_get(records, key);

    if (!record) {
        record = xcalloc(1, size);
        map_put(records, key, record);
    }
    return record;
}

static void drop_all(struct sieve *sieve, positions *list)
{
    vec_for_each (position, list)
        bitset_put(&sieve->kept, *position, false);
    vec_free(list);
}

/* Before the stretch */

static uint64_t page_key(uint64_t file, uint64_t offset)
{
    return file * 0x9e3779b97f4a7c15ULL + offset / PAGE_BYTES;
}

/* A page that is dirty when the stretch begins needs the event that tells whose it is. */
static bool note_dirtying(struct sieve *sieve, uint64_t position, const struct dirty_event *dirty)
{
    if (!needs_file(sieve->needs, dirty->file))
        return false;
    if (dirty->bytes > MAX_FOLLOWED_BYTES)
        return true;
    for (uint32_t done = 0; done < dirty->bytes; done += PAGE_BYTES)
        *(uint64_t *)record_for(&sieve->dirty_pages, page_key(dirty->file, dirty->offset + done),
                                sizeof(position)) = position;
    return false;
}

static void keep_dirtyings(struct sieve *sieve)
{
    map_for_each (entry, &sieve->dirty_pages)
        bitset_put(&sieve->kept, *(uint64_t *)entry->value, true);
    map_free_with_values(&sieve->dirty_pages);
}

static void note_write(struct sieve *sieve, const struct block_event *bio)
{
    const struct device *disk = model_find_device(sieve->needs->model, bio->device);

    if (bio->file && !(bio->flags & BLOCK_DIRECT))
        for (uint32_t done = 0; done < MIN(bio->bytes, MAX_FOLLOWED_BYTES); done += PAGE_BYTES)
            free(map_remove(&sieve->dirty_pages, page_key(bio->file, bio->offset + done)));
    if (bio->content != CONTENT_JOURNAL || !disk)
        return;
    /* XFS announces no commits: a write of its log takes the work so far. */
    vec_for_each (filesystem, &model_catalog(sieve->needs->model)->filesystems) {
        struct sifted_journal *journal = map_get(&sieve->journals, (*filesystem)->number);

        vec_for_each (member, &(*filesystem)->devices)
            if (journal && !journal->announces_commits &&
                *member == device_at_sector(disk, bio->sector))
                drop_all(sieve, &journal->running);
    }
}

static void note_journal(struct sieve *sieve, uint64_t position, const struct event *event)
{
    struct sifted_journal *journal =
        record_for(&sieve->journals, event->dirty.filesystem, sizeof(*journal));

    vec_push(&journal->running, position);
    if (event->kind == EVENT_JOURNAL_COMMIT) {
        drop_all(sieve, &journal->committing);
        *journal =
            (struct sifted_journal){.committing = journal->running, .announces_commits = true};
    }
}

/* A culprit is shown with the latest sample of where it did I/O. */
static bool note_user_stack(struct sieve *sieve, uint64_t position, const struct event *event)
{
    struct sifted_thread *thread = record_for(&sieve->threads, event->thread, sizeof(*thread));

    if (event->user_stack.cause != STACK_OF_IO)
        return false;
    if (thread->io_stack)
        bitset_put(&sieve->kept, thread->io_stack - 1, false);
    thread->io_stack = position + 1;
    return true;
}

/* A thread counts as watched from its first event on. An exit without an entry says only that. */
static bool is_callers_first_exit(struct sieve *sieve, const struct event *event)
{
    if (event->kind != EVENT_CALL_EXIT || event->call.request ||
        !needs_caller(sieve->needs, event->thread) || map_get(&sieve->watched, event->thread))
        return false;
    map_put(&sieve->watched, event->thread, sieve);
    return true;
}

static bool freezes_or_thaws(const struct event *entry)
{
    return entry->call.call == CALL_FIFREEZE || entry->call.call == CALL_FITHAW;
}

/* A freeze outlasts its call. */
static bool note_freeze(struct sieve *sieve, const struct event *event)
{
    if (event->call.request)
        return false;

    struct sifted_thread *thread = record_for(&sieve->threads, event->thread, sizeof(*thread));
    bool was_kept = thread->in_kept_call;

    thread->in_kept_call = event->kind == EVENT_CALL_ENTER && freezes_or_thaws(event);
    return event->kind == EVENT_CALL_ENTER ? thread->in_kept_call : was_kept;
}

/* Only what still bears on the stretch. */
static bool keeps_earlier(struct sieve *sieve, uint64_t position, const struct event *event)
{
    switch (event->kind) {
    case EVENT_DIRTY:
        return note_dirtying(sieve, position, &event->dirty);
    case EVENT_BLOCK_QUEUE:
        if (event->block.op == OP_WRITE)
            note_write(sieve, &event->block);
        return false;
    case EVENT_JOURNAL_WORK:
    case EVENT_JOURNAL_COMMIT:
        note_journal(sieve, position, event);
        return needs_device(sieve->needs, event->dirty.filesystem);
    case EVENT_USER_STACK:
        return note_user_stack(sieve, position, event);
    case EVENT_CALL_ENTER:
    case EVENT_CALL_EXIT:
        return note_freeze(sieve, event);
    case EVENT_LOST:
        return gap_end_ns(event) > sieve->needs->from_ns;
    case EVENT_DM_SUSPEND:
    case EVENT_DM_RESUME:
    case EVENT_MEMORY_HELD:
    case EVENT_IPC_ENTER:
    case EVENT_IPC_EXIT:
        return true;
    default:
        return event_is_mark(event);
    }
}

/* Within the stretch */

/* Another's call is evidence if it has bios, which it gives their owner, or may hold a lock. */
static bool keeps_entry(struct sieve *sieve, struct sifted_thread *thread, uint64_t position,
                        const struct event *event)
{
    const struct needs *needs = sieve->needs;
    bool selected = bitset_has(&needs->selected, position);
    bool kept = selected || needs_blocker(needs, event->thread) || freezes_or_thaws(event) ||
                event->call.call == CALL_SYNC || event->call.call == CALL_SYNCFS ||
                (bitset_has(&needs->has_bios, position) && needs_file(needs, event->call.file));

    if (!event->call.request) {
        /* A call without an exit, as a fault is, ends at the next entry. */
        kept |= thread->in_kept_call;
        *thread = (struct sifted_thread){kept, !kept, selected, .stack = thread->stack};
    } else if (kept) {
        map_remove(&sieve->dropped_requests, event->call.request);
    } else {
        map_put(&sieve->dropped_requests, event->call.request, sieve);
    }
    return kept;
}

static bool keeps_exit(struct sieve *sieve, struct sifted_thread *thread, const struct event *event)
{
    bool kept = !thread->in_dropped_call;

    if (event->call.request)
        return !map_remove(&sieve->dropped_requests, event->call.request);
    *thread = (struct sifted_thread){.stack = thread->stack};
    return kept;
}

/* A wait outside any call may belong to one that is noticed later. */
static bool keeps_wait(struct sieve *sieve, struct sifted_thread *thread, uint32_t number)
{
    bool in_call = thread->in_kept_call || thread->in_dropped_call;
    bool kept = needs_blocker(sieve->needs, number) ||
                (in_call ? thread->in_selected_call : needs_caller(sieve->needs, number));

    if (thread->stack)
        bitset_put(&sieve->kept, thread->stack - 1, kept);
    thread->stack = 0;
    return kept;
}

static bool keeps_of_thread(struct sieve *sieve, uint64_t position, const struct event *event)
{
    struct sifted_thread *thread = record_for(&sieve->threads, event->thread, sizeof(*thread));

    switch (event->kind) {
    case EVENT_CALL_ENTER:
        thread->dropped_entry = !keeps_entry(sieve, thread, position, event);
        return !thread->dropped_entry;
    case EVENT_CALL_EXIT:
        return keeps_exit(sieve, thread, event);
    case EVENT_CALL_PATH:
        return !thread->dropped_entry;
    case EVENT_USER_STACK:
        return !thread->in_dropped_call || event->user_stack.cause != STACK_OF_CALL;
    case EVENT_MEMORY_WORK:
        return !thread->in_dropped_call;
    case EVENT_WAIT:
        return keeps_wait(sieve, thread, event->thread);
    case EVENT_WAIT_STACK:
        thread->stack = position + 1;
        return true;
    default:
        return true;
    }
}

static bool precedes_its_subject(enum event_kind kind)
{
    return kind == EVENT_BLOCK_MEMBERS || kind == EVENT_BLOCK_ANCESTORS ||
           kind == EVENT_BLOCK_ORIGIN || kind == EVENT_BLOCK_CDB || kind == EVENT_SCSI_CDB ||
           kind == EVENT_SCSI_SENT;
}

/* A link names no device, and goes with the next event that has its token. */
static void settle_links(struct sieve *sieve, const struct event *event, bool kept)
{
    for (const struct field *field = event_kinds[event->kind].fields; field->name; field++) {
        positions *links =
            field->type == FIELD_TOKEN ? map_remove(&sieve->links, field_get(event, field)) : NULL;

        if (links && !kept)
            drop_all(sieve, links);
        if (links)
            vec_free(links);
        free(links);
    }
}

static bool keeps_by_place(struct sieve *sieve, uint64_t position, const struct event *event)
{
    const struct field *field = event_kinds[event->kind].fields;

    if (precedes_its_subject(event->kind)) {
        positions *links = record_for(&sieve->links, field_get(event, field), sizeof(*links));

        vec_push(links, position);
        return true;
    }
    while (field->name && field->type != FIELD_DEVICE && field->type != FIELD_FILE)
        field++;
    if (!field->name)
        return true;

    bool kept = field->type == FIELD_FILE
                    ? needs_file(sieve->needs, field_get(event, field))
                    : needs_device(sieve->needs, (uint32_t)field_get(event, field));

    settle_links(sieve, event, kept);
    return kept;
}

static bool keeps(struct sieve *sieve, uint64_t position, const struct event *event)
{
    const struct needs *needs = sieve->needs;
    const struct selection_options *window = selection_options(needs->selection);
    enum layer layer = event_kinds[event->kind].layer;

    /* The kernel's counters check a trace only if it has all of the device's I/O. */
    if (event->kind == EVENT_COUNTERS && (window->from_ns || window->to_ns != NO_TIME))
        return false;
    if (event->kind == EVENT_QUIET_CALLS)
        return !needs->narrows_calls && !window->from_ns && window->to_ns == NO_TIME;
    if (event_kinds[event->kind].role == ROLE_NAME || event->kind == EVENT_BASELINE)
        return true;
    if (event->time_ns < needs->from_ns)
        return keeps_earlier(sieve, position, event);
    keep_dirtyings(sieve);
    if (needs_everything(needs))
        return true;
    if (layer == LAYER_CALLS)
        return keeps_of_thread(sieve, position, event);
    if (layer >= LAYER_SCHED)
        return layer == LAYER_IPC || bitset_has(&needs->selected, position);
    return keeps_by_place(sieve, position, event);
}

void sieve_choose(struct sieve *sieve, uint64_t position, const struct event *event)
{
    bool is_first = is_callers_first_exit(sieve, event);

    if (event->time_ns <= sieve->needs->to_ns)
        bitset_put(&sieve->kept, position, keeps(sieve, position, event) || is_first);
}

/* Names */

/* The thread or file that a name is of, or zero. Other names are few, and all kept. */
static uint64_t named_node(const struct event *event)
{
    const struct field *first = event_kinds[event->kind].fields;

    if (event_kinds[event->kind].role != ROLE_NAME)
        return 0;
    if (event->kind == EVENT_TASK)
        return THREAD_NODE(event->thread);
    if (first->type == FIELD_THREAD)
        return THREAD_NODE(field_get(event, first));
    return first->type == FIELD_FILE ? field_get(event, first) : 0;
}

static void refer(struct sieve *sieve, uint64_t from, uint64_t to)
{
    if (from)
        reach_add_edge(&sieve->names, from, to);
    else
        reach_add_root(&sieve->names, to);
}

void sieve_collect_names(struct sieve *sieve, uint64_t position, const struct event *event)
{
    uint64_t from = named_node(event);

    if (!bitset_has(&sieve->kept, position))
        return;
    refer(sieve, from, THREAD_NODE(event->thread));
    for (const struct field *field = event_kinds[event->kind].fields; field->name; field++) {
        if (field->type == FIELD_THREAD)
            refer(sieve, from, THREAD_NODE(field_get(event, field)));
        else if (field->type == FIELD_FILE)
            refer(sieve, from, field_get(event, field));
    }
}

bool sieve_keeps(const struct sieve *sieve, uint64_t position, const struct event *event)
{
    return bitset_has(&sieve->kept, position) &&
           (!named_node(event) || reach_has(&sieve->names, named_node(event)));
}

void sieve_free(struct sieve *sieve)
{
    map_for_each (entry, &sieve->links)
        vec_free((positions *)entry->value);
    map_for_each (entry, &sieve->journals) {
        struct sifted_journal *journal = entry->value;

        vec_free(&journal->running);
        vec_free(&journal->committing);
    }
    vec_free(&sieve->kept);
    reach_free(&sieve->names);
    map_free_with_values(&sieve->threads);
    map_free(&sieve->watched);
    map_free(&sieve->dropped_requests);
    map_free_with_values(&sieve->links);
    map_free_with_values(&sieve->dirty_pages);
    map_free_with_values(&sieve->journals);
}
