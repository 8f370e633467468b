#include "model/io/calls.h"

#include <stdio.h>

#include "base/units.h"
#include "model/bio_facts.h"
#include "model/evidence/evidence.h"
#include "model/evidence/gaps.h"
#include "model/evidence/holds.h"
#include "model/evidence/waits.h"
#include "model/io/pages.h"
#include "model/names/files.h"
#include "model/names/user_stacks.h"

enum {
    MAX_BIOS_PER_CALL = 1 << 15,
    MAX_CALLS_SEARCHED = 2048,
    MAX_OPEN_CALLS = 1 << 17,
};

static struct call *newest_open(const struct model *model)
{
    return list_item(model->open_calls.last, struct call, open);
}

static struct call *older(const struct call *call)
{
    return list_item(call->open.previous, struct call, open);
}

static bool is_async(const struct call *call)
{
    return call->api == API_IO_URING || call->api == API_AIO;
}

/* The time at which its last bio ended, zero if it has none, or NO_TIME if one has not. */
static uint64_t last_completion(const struct call *call)
{
    uint64_t last_ns = 0;

    vec_for_each (bio, &call->bios)
        last_ns = MAX(last_ns, (*bio)->complete_ns);
    return last_ns;
}

/* For an exit that was only noticed later: the last sign that the call was still going on. */
static uint64_t real_end(const struct model *model, struct call *call)
{
    uint64_t end_ns = call->start_ns;

    if (call->api == API_FAULT) {
        const struct thread *thread = call->thread;

        call->inferred = true;
        if (call->bios.count)
            end_ns = MAX(end_ns, call->bios.items[call->bios.count - 1]->queue_ns);
        return deque_size(&thread->waits) ? MAX(end_ns, deque_last(&thread->waits).end_ns) : end_ns;
    }
    /* aio syncs in a worker, of which nothing is known, and direct I/O to a server has no bio. */
    if (call_direction(call->type) == CALL_SYNCS || (call->flags & CALL_DURABLE) ||
        ((call->flags & CALL_DIRECT) && !call->bios.count)) {
        call->inferred = true;
        return model->now_ns;
    }
    end_ns = call->flags & CALL_DIRECT ? MAX(last_completion(call), call->ender_ran_ns)
                                       : call->submitted_ns;
    return MIN(MAX(end_ns, call->start_ns), model->now_ns);
}

/* The file may be renamed or deleted before anyone prints the call. */
static void set_file(struct call *call, struct file *file)
{
    call->file = file;
    call->file_path = file ? file->path : NULL;
    call->file_deleted = file && (file->flags & FILE_DELETED);
}

static void end_call(struct model *model, struct call *call, enum completion completion,
                     uint64_t end_ns)
{
    struct thread *thread = call->thread;

    /* A full ring can hold a name back. */
    if (!call->file_path)
        set_file(call, call->file);
    call->end_ns = end_ns;
    call->completion = (uint8_t)completion;
    if (completion == COMPLETION_DONE && (call->flags & CALL_BEGAN_BEFORE))
        call->completion = COMPLETION_BEGAN_BEFORE;
    if (completion != COMPLETION_DONE)
        call->flags |= CALL_NO_RESULT;
    model->audit.unmatched += completion == COMPLETION_LOST;
    if (!(call->flags & CALL_NO_RESULT))
        pages_note_write(model, call);
    if (call->type == CALL_FIFREEZE)
        holds_note_freeze(call);
    if (end_ns != NO_TIME && end_ns - call->start_ns >= WAKE_UP_NS) {
        thread->long_call = (struct span){call->start_ns, end_ns};
        thread->long_call_type = call->type;
    }
    evidence_sync_ended(model, call);
    user_stacks_note_call(call);
    NOTIFY(model, call, call);

    if (thread->call == call)
        thread->call = NULL;
    if (call->worker && call->worker->working_for == call)
        call->worker->working_for = NULL;
    if (call->token)
        map_remove(&model->async_calls, call->token);
    list_remove(&model->open_calls, &call->open);
    call_release(call);
    evidence_trim(model);
    waits_trim(model, thread);
}

/* An application may reap aio from its ring without a system call, and a fault has no exit. */
static bool has_ended_unseen(const struct call *call)
{
    if (call->api == API_FAULT)
        return !call->thread->asleep;
    return call->api == API_AIO && call->submitted_ns != NO_TIME &&
           call_direction(call->type) != CALL_SYNCS && !(call->flags & CALL_DURABLE) &&
           (!(call->flags & CALL_DIRECT) || (call->bios.count && last_completion(call) != NO_TIME));
}

static void end_without_exit(struct model *model, struct call *call, enum completion otherwise)
{
    if (has_ended_unseen(call)) {
        call->flags |= CALL_NO_RESULT;
        end_call(model, call, COMPLETION_DONE, real_end(model, call));
    } else {
        end_call(model, call, otherwise, otherwise == COMPLETION_LOST ? NO_TIME : model->now_ns);
    }
}

static void note_first_caller(const struct call *call)
{
    if (call->file && !call->file->seen_from)
        call->file->seen_from = call->thread->process->cgroup;
}

void on_call_enter(struct model *model, const struct call_event *event)
{
    struct thread *thread = model->subject.thread;
    struct call *previous =
        event->request ? map_get(&model->async_calls, event->request) : thread->call;

    if (!previous && model->open_calls.count >= MAX_OPEN_CALLS)
        previous = list_item(model->open_calls.first, struct call, open);
    if (previous)
        end_without_exit(model, previous, COMPLETION_LOST);

    struct call *call = pool_take(&model->spare_calls, sizeof(*call));

    *call = (struct call){
        .id = model->ordinal,
        .type = event->call,
        .api = event->api,
        .flags = event->flags,
        .completion = COMPLETION_PENDING,
        .inferred = model->info.links_inferred || model_in_gap(model),
        .thread = thread,
        .offset = event->offset,
        .bytes = event->bytes,
        .start_ns = model->now_ns - MIN(event->late_ns, model->now_ns),
        .noticed_ns = model->now_ns,
        .end_ns = NO_TIME,
        .submitted_ns = event->api == API_IO_URING ? model->now_ns : NO_TIME,
        .bios = {&call->only_bio, .capacity = 1},
        .pool = &model->spare_calls,
        .references = 2, /* open, and the subject */
    };
    set_file(call, file_for(model, event->file));
    model->subject.call = call;
    note_first_caller(call);
    if (call->type == CALL_FITHAW)
        holds_note_thaw(call);
    if (call->type == CALL_SYNC || call->type == CALL_SYNCFS)
        evidence_sync_begun(model, call);
    list_append(&model->open_calls, &call->open);
    thread->submitting |= event->api == API_AIO;
    call->token = event->request;
    if (call->token)
        map_put(&model->async_calls, call->token, call);
    else
        thread->call = call;
}

void on_memory_work(struct model *model, const struct memory_work_event *event)
{
    const struct thread *thread = model->subject.thread;
    struct call *call = thread->call;

    if (!call || event->work >= MEMORY_WORK_COUNT)
        return;

    struct span work = {model->now_ns - MIN(event->total_ns, model->now_ns - call->start_ns),
                        model->now_ns};
    uint32_t *total_us = &call->memory_work_us[event->work];
    uint64_t ran_ns = span_ns(work) - MIN(span_ns(work), thread_waited_ns(thread, work, NULL));

    *total_us = (uint32_t)MIN(*total_us + ran_ns / NS_PER_US, UINT32_MAX);
}

void on_call_exit(struct model *model, const struct call_event *event)
{
    const struct thread *thread = model->subject.thread;
    struct call *call = thread ? thread->call : NULL;

    if (event->request)
        call = map_get(&model->async_calls, event->request);
    if (!call)
        return;
    model->subject.call = call_hold(call);
    model->subject.thread = call->thread;
    call->result = event->result;
    call->flags = (call->flags & ~CALL_WAITS_UNSEEN) | event->flags;
    call->unseen_switches = event->unseen_switches;
    call->ran_ns = event->ran_ns;
    if (event->file)
        set_file(call, file_for(model, event->file));
    end_call(model, call, COMPLETION_DONE,
             event->flags & CALL_ENDED_EARLIER ? real_end(model, call) : model->now_ns);
}

/* A path follows its entry at once, but for other threads' events. */
static struct call *just_entered(const struct model *model, const struct thread *thread)
{
    unsigned searched = 0;

    if (thread->call)
        return thread->call;
    for (struct call *call = newest_open(model); call && searched++ < MAX_CALLS_SEARCHED;
         call = older(call))
        if (call->thread == thread)
            return call->api == API_IO_URING && call_direction(call->type) == CALL_MOVES_NOTHING
                       ? call
                       : NULL;
    return NULL;
}

void on_call_path(struct model *model, struct blob path)
{
    struct call *call = just_entered(model, model->subject.thread);

    if (!call || call->given_path)
        return;
    if (call->file)
        call->directory = call->file;
    set_file(call, NULL);
    /* An empty path was not in memory at the entry. The probe sends it again before the exit. */
    if (!path.size)
        return;

    const char *base = path.data[0] != '/' && call->directory ? call->directory->path : NULL;

    while (base && path.size > 2 && memcmp(path.data, "./", 2) == 0)
        path = (struct blob){path.data + 2, path.size - 2};
    call->given_path =
        xasprintf("%s%s%.*s", base ? base : "", base && strcmp(base, "/") != 0 ? "/" : "",
                  (int)path.size, path.data);
}

/* The worker may have been kept from that CPU since before. */
static bool awaits_worker(const struct call *call, uint64_t wake_ns, uint64_t now_ns, uint16_t cpu)
{
    if (!is_async(call) || !(call->flags & CALL_DIRECT) ||
        call_direction(call->type) != CALL_WRITES)
        return false;

    uint64_t done_ns = last_completion(call);

    vec_for_each (bio, &call->bios)
        if ((*bio)->complete_ns == done_ns && (*bio)->complete_cpu == cpu)
            return done_ns != NO_TIME && wake_ns <= done_ns + WAKE_UP_NS &&
                   done_ns + STARVED_NS <= now_ns;
    return false;
}

/* A direct write's last bio leaves the rest to a worker on the CPU that it ended on. */
void calls_note_late_worker(struct model *model, const struct wait_event *wait, uint16_t cpu)
{
    struct thread *thread = model->subject.thread;
    unsigned searched = 0;

    if (wait->runnable_ns < STARVED_NS || !wait->asleep_ns ||
        !process_is_kthread(thread->process, "kworker/[0-9]*"))
        return;

    uint64_t wake_ns = model->now_ns - MIN(wait->runnable_ns, model->now_ns);

    for (struct call *call = newest_open(model); call && searched++ < MAX_CALLS_SEARCHED;
         call = older(call)) {
        if (!call->ender && awaits_worker(call, wake_ns, model->now_ns, cpu)) {
            call->ender = thread;
            call->ender_ran_ns = model->now_ns;
        }
    }
}

void on_call_worker(struct model *model, uint64_t request)
{
    struct thread *thread = model->subject.thread;
    struct call *call = request ? map_get(&model->async_calls, request) : NULL;

    if (call && call->worker != thread) {
        if (call->worker && call->worker->working_for == call)
            call->worker->working_for = NULL;
        call->worker = thread;
        call->taken_ns = model->now_ns;
    }
    thread->working_for = call;
    if (request || !thread->submitting)
        return;
    thread->submitting = false;

    unsigned searched = 0;

    for (call = newest_open(model); call && searched++ < MAX_CALLS_SEARCHED; call = older(call)) {
        if (call->thread != thread || call->api != API_AIO)
            continue;
        if (call->submitted_ns != NO_TIME)
            break;
        call->submitted_ns = model->now_ns;
    }
}

/* Whether the bio's data is what the call asked for. btrfs does not tell the file of direct I/O. */
static bool asks_for(const struct call *call, const struct bio *bio, const struct file *file,
                     uint64_t offset, bool by_its_thread)
{
    bool is_direct = call->flags & CALL_DIRECT;

    if (!call->file || !(call->flags & CALL_HAS_BYTES) ||
        call_direction(call->type) != (bio->op == OP_READ ? CALL_READS : CALL_WRITES) ||
        (is_direct && call->direct_bytes >= call->bytes))
        return false;
    if (call->file->device && is_direct && call->file->device->disk == bio->device)
        offset = (bio->sector - call->file->device->start) * SECTOR_BYTES;
    else if (call->file != file)
        return by_its_thread && is_direct && !(bio->flags & (BLOCK_DIRECT | BLOCK_META));
    return offset < call->offset + call->bytes && call->offset < offset + bio->bytes;
}

/* If several open calls cover the bio's range, the oldest wins, as a batch is submitted in order.
 */
static struct call *call_asking_for(const struct model *model, const struct bio *bio,
                                    const struct block_event *event, const struct thread *thread)
{
    const struct file *file = map_get(&model->files, event->file);
    bool by_its_thread = thread == bio->submitter;
    struct call *found = NULL;
    unsigned searched = 0;

    if (bio->op != OP_READ && bio->op != OP_WRITE)
        return NULL;
    for (struct call *call = newest_open(model); call && searched++ < MAX_CALLS_SEARCHED;
         call = older(call)) {
        if ((thread && call->thread != thread) ||
            !asks_for(call, bio, file, event->offset, by_its_thread))
            continue;
        found = call;
        /* io_uring issues each request before it takes the next. */
        if (by_its_thread && call->api == API_IO_URING)
            break;
    }
    return found;
}

struct call *call_for_bio(struct model *model, struct bio *bio, const struct block_event *event,
                          const struct thread *origin)
{
    const struct thread *thread = bio->submitter;

    if (thread && (thread->call || thread->working_for))
        return thread->call ? thread->call : thread->working_for;
    if (!model->open_calls.count)
        return NULL;
    if (!origin && !bio->throttled)
        return thread && model->async_calls.count ? call_asking_for(model, bio, event, thread)
                                                  : NULL;

    bio->handed_over = true;
    if (origin && origin->call && !is_async(origin->call))
        return origin->call;
    if (!(bio->flags & BLOCK_DIRECT) && event->file && bio->op != OP_READ)
        return NULL;

    struct call *call = call_asking_for(model, bio, event, origin);

    bio->inferred |= call && !origin;
    return call;
}

struct call *call_by_id(const struct model *model, uint64_t id)
{
    struct call *call = id ? newest_open(model) : NULL;

    while (call && call->id > id)
        call = older(call);
    return call && call->id == id ? call : NULL;
}

void call_add_bio(struct call *call, struct bio *bio)
{
    bio->call_id = call->id;
    bio->call_type = call->type;
    bio->call_path = call->file_path;
    if (call->bios.count == 1) {
        call->bios = (__typeof__(call->bios)){0};
        vec_reserve(&call->bios, 2);
        vec_push(&call->bios, call->only_bio);
    }
    if (call->bios.count >= MAX_BIOS_PER_CALL)
        call->bios_dropped++;
    else
        vec_push(&call->bios, bio_hold(bio));
}

void calls_finish(struct model *model)
{
    while (model->open_calls.first) {
        struct call *call = list_item(model->open_calls.first, struct call, open);

        end_without_exit(model, call,
                         call_exit_may_be_lost(model, call) ? COMPLETION_LOST : COMPLETION_PENDING);
    }
    map_free(&model->async_calls);
}
