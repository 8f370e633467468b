#include "model/io/driver_requests.h"

#include "model/io/bios.h"
#include "model/io/calls.h"
#include "model/names/devices.h"

void driver_command_end(struct model *model, struct driver_command *command,
                        enum completion completion)
{
    if (completion != COMPLETION_DONE || command->completion != COMPLETION_BEGAN_BEFORE)
        command->completion = (uint8_t)completion;
    command->inferred |= command->spans_gap;
    if (command->id) {
        /* A request that is lost has been counted already. */
        model->audit.unmatched += completion == COMPLETION_LOST && !command->io;
        NOTIFY(model, command, command);
    }
    if (command->io)
        command->io->command = NULL;
    command->io = NULL;
    map_remove(&model->commands, command->token);
    list_remove(&model->open_commands, &command->open);
    driver_command_release(command);
}

static struct driver_command **place_in(struct bio *bio, const struct io *io)
{
    if (bio->io == io)
        return &bio->commands[BIO_COMMAND_DATA];
    return &bio->commands[bio->flushes[1].io_id == io->id];
}

static void join(struct model *model, struct driver_command *command, struct io *io)
{
    if (command->io || (command->device && command->device != io->device))
        return;
    if (io->command)
        driver_command_end(model, io->command, COMPLETION_LOST);
    command->io = io;
    command->io_id = io->id;
    command->inferred |= io->inferred;
    command->is_passthrough = io->op == OP_PASSTHROUGH;
    io->command = command;
    if (command->is_passthrough && command->sent_ns != NO_TIME)
        io->submitter = command->sender;
    else if (io->bio_count && io->bios[0]->root->submitter)
        command->sender = io->bios[0]->root->submitter;
    else if (io->submitter)
        command->sender = io->submitter;
    for (uint32_t i = 0; i < io->bio_count; i++) {
        struct driver_command **place = place_in(io->bios[i], io);

        if (*place == command)
            continue;
        if (*place && (*place)->io_id == io->id && !command->earlier)
            command->earlier = driver_command_hold(*place);
        driver_command_release(*place);
        *place = driver_command_hold(command);
    }
}

void driver_command_find_request(struct model *model, struct driver_command *command)
{
    struct io *io = command->io ? NULL : map_get(&model->requests, command->token);

    if (io && io->issue_ns != NO_TIME)
        join(model, command, io);
}

void on_command_link(struct model *model, const struct block_event *event)
{
    struct driver_command *command = map_get(&model->commands, event->bio);
    struct io *io = map_get(&model->requests, event->request);

    if (!command || !io)
        return;
    join(model, command, io);
    if (command->io == io && command->bytes == NO_BYTES)
        command->bytes = io->bytes - MIN(io->completed_bytes, io->bytes);
}

/* No bio is queued for a passthrough request, so one is made for the call that waits for it. */
struct bio *passthrough_bio(struct model *model, const struct block_event *event)
{
    const struct driver_command *command = map_get(&model->commands, event->request);
    bool was_sent = command && command->sent_ns != NO_TIME;
    struct thread *thread = was_sent ? command->sender : model->subject.thread;
    struct call *call = thread ? thread->call : NULL;
    struct block_event tokenless = *event;

    tokenless.bio = 0;

    struct bio *bio = call && call->type == CALL_IOCTL ? bio_begin(model, &tokenless) : NULL;

    if (!bio)
        return NULL;
    bio->is_piece = true;
    bio->submitter = thread;
    if (was_sent)
        bio->queue_ns = command->sent_ns;
    call_add_bio(call, bio);
    /* Drop only the subject's reference: the bio stays in flight, and on_request_step() takes it
     * again. */
    model->subject.bio = NULL;
    bio_release(bio);
    return bio;
}

void driver_commands_note_request(struct model *model, struct io *io, const struct event *event)
{
    const struct block_event *block = &event->block;
    struct driver_command *command =
        io->command ? io->command : map_get(&model->commands, block->request);

    if (!command || event->kind == EVENT_BLOCK_INSERT)
        return;
    if (event->kind == EVENT_BLOCK_REQUEUE) {
        struct attempt *last = last_attempt(command);

        if (last && last->end == ATTEMPT_OPEN) {
            last->end = ATTEMPT_WITHDRAWN;
            last->end_ns = model->now_ns;
        }
    } else {
        join(model, command, io);
    }
    if (command->io != io)
        return;
    model->subject.command = driver_command_hold(command);
    /* A failure completes no bytes, before the mid-layer decides whether to try again. */
    if (event->kind == EVENT_BLOCK_COMPLETE && (block->bytes || !(block->flags & BLOCK_MORE))) {
        command->complete_ns = MIN(command->complete_ns, model->now_ns);
        driver_command_end(model, command, COMPLETION_DONE);
    }
}

static bool awaits_flush(const struct bio *bio)
{
    if (bio->data_done_ns != NO_TIME)
        return (bio->flags & BLOCK_FUA) && !bio->flushes[1].io_id;
    return (bio->op == OP_FLUSH || (bio->flags & BLOCK_PREFLUSH)) && !bio->flushes[0].io_id;
}

/* scsi_entry can precede the first event of its request, so it is joined by its bio. A flush has
 * none, and takes the first that awaits a flush. */
struct bio *bio_about_to_be_sent(struct model *model, uint64_t token)
{
    struct bio *named = map_get(&model->bios, token);

    if (token)
        return named && named->device == model->subject.device ? bio_hold(named) : NULL;
    list_for_each (bio, &model->bios_in_flight, struct bio, in_flight)
        if (bio->device == model->subject.device && awaits_flush(bio))
            return bio_hold(bio);
    return NULL;
}

void on_md_flush(struct model *model, const struct block_event *event)
{
    struct bio *bio = map_get(&model->bios, event->bio);

    model->subject.device = device_for(model, event->device);
    if (bio && bio->device == model->subject.device)
        model->subject.bio = bio_hold(bio);
}
