#include "model/io/driver_commands.h"

#include <inttypes.h>
#include <stdio.h>

#include "model/io/driver_requests.h"
#include "model/names/devices.h"

enum {
    MAX_OPEN_COMMANDS = 1 << 17
};

/* Whether the driver has answered. It decides the outcome of a command that has no end event. */
static bool is_answered(const struct driver_command *command)
{
    const struct attempt *last = last_attempt(command);

    return last && last->end == ATTEMPT_DONE;
}

static void supersede(struct model *model, struct driver_command *command)
{
    driver_command_end(model, command, is_answered(command) ? COMPLETION_DONE : COMPLETION_LOST);
}

static struct driver_command *oldest_open(const struct model *model)
{
    return list_item(model->open_commands.first, struct driver_command, open);
}

static struct driver_command *begin(struct model *model, uint64_t token, enum protocol protocol)
{
    struct driver_command *command = map_get(&model->commands, token);

    if (command || model->open_commands.count >= MAX_OPEN_COMMANDS)
        supersede(model, command ? command : oldest_open(model));
    command = xmalloc(sizeof(*command));
    map_put(&model->commands, token, command);
    *command = (struct driver_command){
        .protocol = (uint8_t)protocol,
        .completion = COMPLETION_PENDING,
        .inferred = model->info.links_inferred,
        .bytes = NO_BYTES,
        .residue = NO_BYTES,
        .good_bytes = NO_BYTES,
        .entry_ns = NO_TIME,
        .complete_ns = NO_TIME,
        .attempts = &command->only_attempt,
        .token = token,
        .sent_ns = NO_TIME,
        .references = 1,
        .spans_gap = model_in_io_gap(model),
    };
    list_append(&model->open_commands, &command->open);
    return command;
}

static struct driver_command *find(const struct model *model, uint64_t token,
                                   enum protocol protocol)
{
    struct driver_command *command = map_get(&model->commands, token);

    return command && command->protocol == protocol &&
                   (!command->id || !model->subject.device ||
                    command->device == model->subject.device)
               ? command
               : NULL;
}

/* A token is reused at once. It is the same command again only after an attempt that failed. */
static bool may_be_sent(const struct driver_command *command)
{
    const struct attempt *last = last_attempt(command);

    return !last || (last->end != ATTEMPT_OPEN && !attempt_is_good(last));
}

void on_command_sent(struct model *model, uint64_t token)
{
    struct driver_command *command = begin(model, token, PROTOCOL_SCSI);

    command->sender = model->subject.thread;
    command->sent_ns = model->now_ns;
}

void on_cdb(struct model *model, const struct cdb_event *event)
{
    struct driver_command *command = find(model, event->request, PROTOCOL_SCSI);
    struct cdb cdb = cdb_of_event(event);

    if (!command || (command->attempt_count && command->cdb.length &&
                     memcmp(&command->cdb, &cdb, sizeof(cdb)) != 0))
        command = begin(model, event->request, PROTOCOL_SCSI);
    command->cdb = cdb;
}

static struct driver_command *command_to_send(struct model *model, uint64_t token,
                                              enum protocol protocol, bool cdb_came_first)
{
    struct driver_command *command = find(model, token, protocol);

    if (command && may_be_sent(command))
        return command;

    struct cdb cdb = command && cdb_came_first ? command->cdb : (struct cdb){0};

    command = begin(model, token, protocol);
    command->cdb = cdb;
    return command;
}

static struct driver_command *command_to_answer(struct model *model, uint64_t token,
                                                enum protocol protocol)
{
    struct driver_command *command = find(model, token, protocol);

    if (!command)
        command = begin(model, token, protocol);
    if (!command->id && !command->io) {
        command->completion = COMPLETION_BEGAN_BEFORE;
        command->inferred |= model->io_gap_until_ns != 0;
    }
    return command;
}

static void make_subject(struct model *model, struct driver_command *command, uint8_t flags)
{
    struct event_subject *subject = &model->subject;

    if (!command->id) {
        command->id = model->ordinal;
        command->first_ns = model->now_ns;
        command->device = subject->device;
    }
    command->is_passthrough |= flags & COMMAND_PASSTHROUGH;
    if (!command->sender)
        command->sender = subject->thread;
    subject->command = driver_command_hold(command);
}

static void finish_subject(struct model *model, const struct driver_command *command)
{
    struct event_subject *subject = &model->subject;

    if (!subject->thread)
        subject->thread = command->sender;
    if (command->io && command->io->bio_count)
        subject->bio = bio_hold(command->io->bios[0]);
}

static struct attempt *add_attempt(struct driver_command *command, uint64_t dispatch_ns)
{
    if (command->attempt_count == 1 && command->attempts == &command->only_attempt) {
        struct attempt *room = xcalloc(1, MAX_ATTEMPTS * sizeof(*room));

        room[0] = command->only_attempt;
        command->attempts = room;
    }
    command->retries += command->attempt_count > 0;
    command->attempt_count += command->attempt_count < MAX_ATTEMPTS;
    command->complete_ns = NO_TIME;

    struct attempt *attempt = last_attempt(command);

    *attempt = (struct attempt){dispatch_ns, NO_TIME};
    return attempt;
}

/* A driver may grant more time after a timeout, and the mid-layer may answer without a dispatch. */
static struct attempt *end_attempt(struct model *model, struct driver_command *command,
                                   enum attempt_end end)
{
    struct attempt *attempt = last_attempt(command);

    if (!attempt || (attempt->end != ATTEMPT_OPEN && attempt->end != ATTEMPT_TIMED_OUT))
        attempt = add_attempt(command, NO_TIME);
    attempt->end = (uint8_t)end;
    attempt->end_ns = model->now_ns;
    return attempt;
}

/* Whether the completion of its request will say when it is over. */
static bool ends_with_request(const struct model *model, const struct driver_command *command)
{
    if (!model_is_fed(model, EVENT_BLOCK_COMPLETE))
        return false;
    if (model->info.links_inferred)
        return command->io;
    return !(command->device->number & DISKLESS_MASK);
}

static void note_address(struct driver_command *command, const struct scsi_event *event)
{
    struct device *device = command->device;

    if (!command->has_address && !device->described && (device->number & DISKLESS_MASK))
        snprintf(device->name, sizeof(device->name), "%u:%u:%u:%" PRIu64, event->host,
                 event->channel, event->target, event->lun);
    command->has_address = device->is_scsi = true;
    command->scsi.host = device->scsi_host = event->host;
    command->scsi.channel = event->channel;
    command->scsi.target = event->target;
    command->scsi.lun = event->lun;
}

/* The handlers below return whether theirs is the last driver event of the command. */

static bool enter(const struct model *model, struct driver_command *command,
                  const struct scsi_event *event)
{
    bool rejected = scsi_state_rejects(event->state);

    if (command->entry_ns == NO_TIME && !command->attempt_count) {
        command->entry_ns = model->now_ns;
        command->scsi.entry_state = event->state;
    }
    if (rejected)
        command->scsi.state = event->state;
    return rejected;
}

static void dispatch(struct model *model, struct driver_command *command,
                     const struct scsi_event *event)
{
    add_attempt(command, model->now_ns);
    command->scsi.state = event->state;
    command->scsi.buffer = event->buffer;
    command->direction = event->direction;
    if (event->flags & COMMAND_HAS_BYTES)
        command->bytes = event->bytes;
}

static bool answer(struct model *model, struct driver_command *command,
                   const struct scsi_event *event)
{
    struct attempt *attempt = end_attempt(model, command, ATTEMPT_DONE);

    attempt->scsi = event->result;
    attempt->has_sense = event->flags & COMMAND_HAS_SENSE;
    if (event->flags & COMMAND_HAS_BYTES)
        command->residue = event->residue;
    if (attempt->dispatch_ns == NO_TIME)
        command->scsi.state = event->state;
    /* With fentry, scsi_complete follows. Without it this is the last event, unless the mid-layer
     * retries; it does not retry a passthrough's CHECK CONDITION.
     */
    return command->entry_ns == NO_TIME &&
           (attempt_is_good(attempt) ||
            (command->is_passthrough && event->result.status == SCSI_CHECK_CONDITION));
}

static void complete(const struct model *model, struct driver_command *command,
                     const struct scsi_event *event)
{
    struct attempt *attempt = last_attempt(command);

    command->complete_ns = model->now_ns;
    command->good_bytes = event->good_bytes;
    /* Some drivers leave it to the error handler to ask for the sense data. */
    if (attempt && !attempt->has_sense && (event->flags & COMMAND_HAS_SENSE)) {
        attempt->scsi = event->result;
        attempt->has_sense = true;
    }
}

static bool take_scsi_step(struct model *model, struct driver_command *command,
                           const struct event *event)
{
    switch (event->kind) {
    case EVENT_SCSI_ENTRY:
        return enter(model, command, &event->scsi);
    case EVENT_SCSI_DISPATCH:
        dispatch(model, command, &event->scsi);
        return false;
    case EVENT_SCSI_REFUSED:
        command->refusals++;
        end_attempt(model, command, ATTEMPT_REFUSED)->refusal = event->scsi.refusal;
        return false;
    case EVENT_SCSI_TIMEOUT:
        command->timeouts++;
        end_attempt(model, command, ATTEMPT_TIMED_OUT);
        return false;
    case EVENT_SCSI_DONE:
        return answer(model, command, &event->scsi);
    default:
        complete(model, command, &event->scsi);
        return true;
    }
}

void on_scsi_step(struct model *model, const struct event *event)
{
    const struct scsi_event *step = &event->scsi;
    bool is_dispatch = event->kind == EVENT_SCSI_DISPATCH;
    struct driver_command *command;

    model->subject.device = device_for(model, step->device);
    if (!model->subject.device)
        return;
    if (is_dispatch || event->kind == EVENT_SCSI_ENTRY)
        command = command_to_send(model, step->request, PROTOCOL_SCSI, is_dispatch);
    else
        command = command_to_answer(model, step->request, PROTOCOL_SCSI);
    make_subject(model, command, step->flags);
    if (event->kind != EVENT_SCSI_COMPLETE && !(step->flags & COMMAND_NO_ADDRESS))
        note_address(command, step);
    /* The request is issued between the entry and the dispatch. */
    if (event->kind != EVENT_SCSI_ENTRY)
        driver_command_find_request(model, command);

    bool is_last = take_scsi_step(model, command, event);

    finish_subject(model, command);
    if (event->kind == EVENT_SCSI_ENTRY && !model->subject.bio && !command->is_passthrough)
        model->subject.bio = bio_about_to_be_sent(model, step->bio);
    if (is_last && !ends_with_request(model, command))
        driver_command_end(model, command, COMPLETION_DONE);
}

void on_scsi_recovery(struct model *model, uint32_t host)
{
    list_for_each (command, &model->open_commands, struct driver_command, open) {
        const struct attempt *last = last_attempt(command);

        if (command->protocol == PROTOCOL_SCSI && command->scsi.host == host && last &&
            (last->end == ATTEMPT_TIMED_OUT || last->end == ATTEMPT_DONE) && !attempt_is_good(last))
            command->recoveries++;
    }
}

static bool is_same_nvme_command(const struct nvme_event *a, const struct nvme_event *b)
{
    return a->opcode == b->opcode && a->nsid == b->nsid && a->cdw10 == b->cdw10 &&
           a->cdw11 == b->cdw11 && a->cdw12 == b->cdw12;
}

static struct driver_command *set_up(struct model *model, const struct nvme_event *event)
{
    struct driver_command *command = command_to_send(model, event->request, PROTOCOL_NVME, false);

    if (command->has_address && !is_same_nvme_command(&command->setup, event))
        command = begin(model, event->request, PROTOCOL_NVME);
    make_subject(model, command, event->flags);
    add_attempt(command, model->now_ns);
    command->setup = *event;
    command->has_address = true;
    if (event->flags & COMMAND_HAS_BYTES)
        command->bytes = event->bytes;
    return command;
}

void on_nvme_step(struct model *model, const struct event *event)
{
    const struct nvme_event *step = &event->nvme;
    struct device *device = model->subject.device = device_for(model, step->device);

    if (!device)
        return;
    if (!device->described && (device->number & DISKLESS_MASK))
        snprintf(device->name, sizeof(device->name), "nvme%u", device->number & ~DISKLESS_MASK);

    struct driver_command *command = event->kind == EVENT_NVME_SETUP
                                         ? set_up(model, step)
                                         : command_to_answer(model, step->request, PROTOCOL_NVME);

    if (event->kind == EVENT_NVME_SETUP)
        return;
    make_subject(model, command, step->flags);
    driver_command_find_request(model, command);
    end_attempt(model, command, ATTEMPT_DONE)->nvme_status = step->status;
    command->retries = MAX(command->retries, step->retries);
    finish_subject(model, command);
    if (!ends_with_request(model, command) &&
        (!step->status || (step->status & NVME_DO_NOT_RETRY) || command->is_passthrough)) {
        command->complete_ns = model->now_ns;
        driver_command_end(model, command, COMPLETION_DONE);
    }
}

void driver_commands_finish(struct model *model)
{
    for (struct driver_command *command; (command = oldest_open(model));) {
        enum completion completion = command->spans_gap ? COMPLETION_LOST : COMPLETION_PENDING;

        if (command->id && is_answered(command) && !ends_with_request(model, command))
            completion = COMPLETION_DONE;
        driver_command_end(model, command, completion);
    }
    map_free(&model->commands);
}
