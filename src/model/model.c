#include "model/model.h"

#include <stdlib.h>

#include "event/schema.h"
#include "model/evidence/device_load.h"
#include "model/evidence/evidence.h"
#include "model/evidence/gaps.h"
#include "model/evidence/holds.h"
#include "model/evidence/journal.h"
#include "model/evidence/rpcs.h"
#include "model/evidence/waits.h"
#include "model/io/bios.h"
#include "model/io/calls.h"
#include "model/io/driver_commands.h"
#include "model/io/driver_requests.h"
#include "model/io/pages.h"
#include "model/io/queueing.h"
#include "model/io/requests.h"
#include "model/io/stacking.h"
#include "model/lookahead.h"
#include "model/names/devices.h"
#include "model/names/files.h"
#include "model/names/recycle.h"
#include "model/names/tasks.h"
#include "model/names/user_stacks.h"
#include "model/peers.h"
#include "model/settings.h"
#include "model/state.h"

static void apply_block_event(struct model *model, const struct event *event)
{
    switch (event->kind) {
    case EVENT_BLOCK_MEMBERS:
    case EVENT_BLOCK_ANCESTORS:
    case EVENT_BLOCK_ORIGIN:
        on_link(model, event);
        return;
    case EVENT_BLOCK_GIVEN_UP:
        request_give_up(model, event->block.request);
        bio_give_up(model, event->block.bio);
        return;
    case EVENT_BLOCK_ABSORBED:
        on_request_merge(model, &event->block);
        return;
    case EVENT_BLOCK_LOAD:
        on_load(model, &event->load);
        return;
    case EVENT_BLOCK_CDB:
        on_cdb(model, &event->cdb);
        return;
    case EVENT_BLOCK_COMMAND:
        on_command_link(model, &event->block);
        return;
    default:
        break;
    }
    model->subject.device = device_for(model, event->block.device);
    if (!model->subject.device)
        return;
    switch (event->kind) {
    case EVENT_BLOCK_QUEUE:
        on_queue(model, &event->block);
        break;
    case EVENT_BLOCK_GET_REQUEST:
    case EVENT_BLOCK_BACK_MERGE:
    case EVENT_BLOCK_FRONT_MERGE:
        on_bio_step(model, event);
        break;
    case EVENT_BLOCK_SPLIT:
        on_split(model, &event->block);
        break;
    case EVENT_BLOCK_REMAP:
    case EVENT_BLOCK_REQUEST_REMAP:
        on_remap(model, event);
        break;
    case EVENT_BLOCK_INSERT:
    case EVENT_BLOCK_ISSUE:
    case EVENT_BLOCK_REQUEUE:
        on_request_step(model, event);
        break;
    case EVENT_BLOCK_REQUEST_MERGE:
        on_request_merge(model, &event->block);
        break;
    case EVENT_BLOCK_COMPLETE:
        on_complete(model, event);
        break;
    case EVENT_BLOCK_BIO_COMPLETE:
        on_bio_complete(model, event);
        break;
    default:
        break;
    }
}

static void apply_driver_event(struct model *model, const struct event *event)
{
    switch (event->kind) {
    case EVENT_SCSI_SENT:
        on_command_sent(model, event->scsi.request);
        break;
    case EVENT_SCSI_CDB:
        on_cdb(model, &event->cdb);
        break;
    case EVENT_SCSI_RECOVERY:
        on_scsi_recovery(model, event->scsi.host);
        break;
    case EVENT_NVME_SETUP:
    case EVENT_NVME_COMPLETE:
        on_nvme_step(model, event);
        break;
    case EVENT_MD_FLUSH:
        on_md_flush(model, &event->block);
        break;
    default:
        on_scsi_step(model, event);
        break;
    }
}

static void apply_thread_event(struct model *model, const struct event *event)
{
    switch (event->kind) {
    case EVENT_CALL_ENTER:
        on_call_enter(model, &event->call);
        break;
    case EVENT_CALL_PATH:
        on_call_path(model, event->text.text);
        break;
    case EVENT_CALL_WORKER:
        on_call_worker(model, event->call.request);
        break;
    case EVENT_DM_SUSPEND:
    case EVENT_DM_RESUME:
        on_dm_control(model, event);
        break;
    case EVENT_MEMORY_HELD:
        on_memory_held(model, event->counters.ios);
        break;
    case EVENT_MEMORY_WORK:
        on_memory_work(model, &event->memory_work);
        break;
    case EVENT_WAIT:
        on_wait(model, &event->wait);
        calls_note_late_worker(model, &event->wait, event->cpu);
        break;
    case EVENT_WAIT_STACK:
        on_wait_stack(model, event->text.text);
        break;
    case EVENT_USER_STACK:
        on_user_stack(model, &event->user_stack);
        break;
    case EVENT_IPC_ENTER:
        on_ipc_enter(model, event);
        break;
    case EVENT_IPC_EXIT:
        on_ipc_exit(model, &event->ipc);
        waits_trim(model, model->subject.thread);
        break;
    case EVENT_TASK:
        on_task(model, model->subject.thread, event);
        break;
    default:
        break;
    }
}

static void apply_event(struct model *model, const struct event *event)
{
    switch (event->kind) {
    case EVENT_CALL_EXIT:
        on_call_exit(model, &event->call);
        break;
    case EVENT_DIRTY:
        on_dirty(model, &event->dirty);
        break;
    case EVENT_JOURNAL_WORK:
    case EVENT_JOURNAL_COMMIT:
        on_journal(model, event);
        break;
    case EVENT_RPC:
        on_rpc(model, &event->rpc);
        break;
    case EVENT_RPC_WIRE:
        on_rpc_wire(model, &event->rpc_wire);
        break;
    case EVENT_FILE:
        on_file(model, &event->file);
        break;
    case EVENT_CGROUP:
        on_cgroup(model, &event->text);
        break;
    case EVENT_DEVICE:
    case EVENT_DEVICE_LOWER:
    case EVENT_DEVICE_ALIAS:
    case EVENT_DEVICE_BACKING:
    case EVENT_COUNTERS:
        on_device(model, event);
        if (event->kind == EVENT_DEVICE_BACKING && model->subject.device)
            files_find_loop(model, model->subject.device);
        break;
    case EVENT_MOUNT:
        on_mount(model, &event->mount);
        break;
    case EVENT_CONTAINER:
        on_container(model, &event->container);
        break;
    case EVENT_TITLE:
        on_title(model, &event->text);
        break;
    case EVENT_SETTING:
        on_setting(model, &event->setting);
        break;
    case EVENT_LOST:
        on_lost(model, event);
        break;
    case EVENT_QUIET_CALLS:
        if (event->counters.op < CALL_TYPE_COUNT)
            model->audit.quiet_calls[event->counters.op] = event->counters.ios;
        break;
    case EVENT_NOTICE:
        model_add_notice(model, event->text.text);
        break;
    case EVENT_OMITTED:
        model->ordinal += MIN(MAX(event->lost.count, 1), UINT32_MAX) - 1;
        break;
    case EVENT_BASELINE:
        /* It was not in the original, and takes no id. */
        model->ordinal--;
        device_set_baseline(device_for(model, event->counters.device), event->counters.op,
                            event->counters.ios);
        break;
    case EVENT_END:
        model->audit.ended = true;
        break;
    default:
        if (model->subject.thread)
            apply_thread_event(model, event);
        break;
    }
}

static void feed_one(struct model *model, const struct event *event)
{
    const struct kind *kind = &event_kinds[event->kind];
    struct event_subject *subject = &model->subject;

    *subject = (struct event_subject){.thread = thread_for(model, event->thread)};
    /* The probes watch a thread from the moment that it first has to do with storage. */
    if (subject->thread && subject->thread->waits_known_from_ns == NO_TIME &&
        kind->role == ROLE_LISTED && (LAYER_BIT(kind->layer) & LAYERS_STORAGE))
        subject->thread->waits_known_from_ns = model->now_ns;
    if (kind->layer == LAYER_BLOCK)
        apply_block_event(model, event);
    else if (kind->layer >= LAYER_SCSI && kind->layer <= LAYER_MD)
        apply_driver_event(model, event);
    else
        apply_event(model, event);
    model->audit.events += kind->role == ROLE_LISTED && event->kind != EVENT_LOST;

    /* A handler that names a bio or a call holds it, since the event may have ended it. */
    if (!subject->call && subject->thread && subject->thread->call)
        subject->call = call_hold(subject->thread->call);
    vec_for_each (observer, &model->observers.of_kind[event->kind])
        observer->event(observer->context, event, subject);
    if (subject->bio)
        bio_release(subject->bio);
    if (subject->call)
        call_release(subject->call);
    if (subject->command)
        driver_command_release(subject->command);
}

void model_feed(struct model *model, const struct event_batch *batch)
{
    size_t foreseen =
        lookahead_pays(model) ? batch->count - MIN(batch->count, LOOKAHEAD_EVENTS) : 0;

    for (size_t i = 0; i < batch->count; i++) {
        const struct event *event = &batch->events[i];

        if (i < foreseen)
            look_ahead(model, event);
        model->ordinal++;
        model_advance(model, event->time_ns);
        if (event->kind < EVENT_KIND_COUNT && model->chosen[event->kind])
            feed_one(model, event);
    }
}

void model_advance(struct model *model, uint64_t time_ns)
{
    model->now_ns = model->audit.duration_ns = MAX(time_ns, model->now_ns);
}

void model_finish(struct model *model)
{
    model->subject = (struct event_subject){0};
    /* Calls first: their explanations need the bios that are still in flight. */
    peers_finish(model);
    calls_finish(model);
    driver_commands_finish(model);
    requests_finish(model);
    bios_finish(model);
}

struct model *model_new(const struct trace_info *info, const struct model_options *options)
{
    struct model *model = xcalloc(1, sizeof(*model));

    model->info = *info;
    model->actions = info->actions & options->actions;
    for (unsigned kind = 0; kind < EVENT_KIND_COUNT; kind++)
        model->chosen[kind] = kind_is_chosen(kind, options->layers, options->actions);
    return model;
}

void model_free(struct model *model)
{
    if (!model)
        return;
#define FREE_LIST(callback) vec_free(&model->observers.callback);
    CALLBACKS(FREE_LIST)
#undef FREE_LIST
    for (unsigned kind = 0; kind < EVENT_KIND_COUNT; kind++)
        vec_free(&model->observers.of_kind[kind]);
    model_finish(model);
    waits_free(model);
    device_loads_free(model);
    evidence_free(model);
    rpcs_free(model);
    early_links_free_all(model);
    pages_free(model);
    settings_free(model);
    tasks_free(model);
    files_free(model);
    journals_free(model);
    devices_free(model);
    map_free_with_values(&model->stacks);
    map_free_with_values(&model->user_stacks);
    vec_for_each (loss, &model->audit.losses)
        free(loss->what);
    vec_free(&model->audit.losses);
    vec_for_each (notice, &model->audit.notices)
        free(*notice);
    vec_free(&model->audit.notices);
    pool_free(&model->spare_bios);
    pool_free(&model->spare_requests);
    pool_free(&model->spare_calls);
    pool_free(&model->peers.spare_calls);
    free(model);
}

void model_observe(struct model *model, const struct observer *observer)
{
#define ADD_TO_LIST(callback) \
    if (observer->callback)   \
        vec_push(&model->observers.callback, *observer);
    CALLBACKS(ADD_TO_LIST)
#undef ADD_TO_LIST
    for (unsigned kind = 0; observer->event && kind < EVENT_KIND_COUNT; kind++)
        if (!observer->wants || observer->wants(kind))
            vec_push(&model->observers.of_kind[kind], *observer);
}

void model_recycle_names(struct model *model, uint64_t before_ns, thread_test *is_gone)
{
    names_recycle(model, before_ns, is_gone);
}

uint64_t model_horizon_ns(const struct model *model)
{
    return evidence_horizon(model);
}

uint64_t model_ordinal(const struct model *model)
{
    return model->ordinal;
}

bool model_sees(const struct model *model, enum event_kind kind)
{
    return model_is_fed(model, kind);
}

struct device *model_find_device(const struct model *model, uint32_t number)
{
    return map_get(&model->devices, number);
}

struct thread *model_find_thread(const struct model *model, uint32_t thread)
{
    return map_get(&model->threads, thread);
}

struct file *model_find_file(const struct model *model, uint64_t file)
{
    return map_get(&model->files, file);
}

const struct trace_info *model_info(const struct model *model)
{
    return &model->info;
}

const struct audit *model_audit(const struct model *model)
{
    return &model->audit;
}

const struct catalog *model_catalog(const struct model *model)
{
    return &model->catalog;
}

const struct list *model_open_calls(const struct model *model)
{
    return &model->open_calls;
}

const struct list *model_bios_in_flight(const struct model *model)
{
    return &model->bios_in_flight;
}
