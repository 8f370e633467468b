/*
 * Ties commands to requests, and so to block devices. A SCSI command is dispatched just after its
 * request is issued, and an NVMe command is set up just before, by the same thread on the same CPU.
 */
#include "base/units.h"
#include "event/protocols/nvme.h"
#include "event/protocols/scsi.h"
#include "import/join/link.h"

#define HANDOVER_NS (10 * NS_PER_MS)

enum {
    MAX_LOOKAHEAD = 256,
    MAX_BLOCK_SHIFT = 7,
    MAX_KNOWN = 1 << 17,
};

static struct handover *handover_on(struct linker *linker, const struct event *event)
{
    return &linker->handovers[event->cpu % ARRAY_SIZE(linker->handovers)];
}

/* The trace does not tell the device's block size. */
static bool fits(struct block_range range, const struct block_event *request)
{
    if (!range.is_known || request->op == OP_PASSTHROUGH)
        return true;
    for (unsigned shift = 0; shift <= MAX_BLOCK_SHIFT; shift++)
        if (range.lba << shift == request->sector)
            return true;
    return false;
}

static void emit_link(struct linker *linker, const struct event *at, uint64_t command,
                      uint64_t request)
{
    struct event link = {.kind = EVENT_BLOCK_COMMAND, .cpu = at->cpu};

    link.block.bio = command;
    link.block.request = request;
    link_emit(linker, &link);
}

static struct disk *remember(struct linker *linker, uint64_t key, uint32_t device)
{
    struct disk *disk = in_flight_disk(&linker->in_flight, device);

    if (linker->command_disks.count >= MAX_KNOWN)
        map_free(&linker->command_disks);
    if (disk)
        map_put(&linker->command_disks, key, disk);
    return disk;
}

void link_note_issue(struct linker *linker, const struct event *issue)
{
    struct handover *handover = handover_on(linker, issue);

    if (handover->command && handover->issue.thread == issue->thread &&
        handover->issue.block.device == issue->block.device)
        emit_link(linker, issue, handover->command, issue->block.request);
    *handover = (struct handover){*issue};
}

static void link_scsi(struct linker *linker, const struct event *event)
{
    struct handover *handover = handover_on(linker, event);
    const struct event *issue = &handover->issue;
    const struct block_event *request = &issue->block;
    const struct disk *disk = map_get(&linker->command_disks, event->scsi.device);
    bool follows = event->kind == EVENT_SCSI_DISPATCH && request->request && request->device &&
                   issue->cpu == event->cpu && (!event->thread || issue->thread == event->thread) &&
                   fits(linker->range, request) && (!disk || disk->number == request->device);

    /* Anything could pass for a command without a range, so the time has to speak for it. */
    if (follows && !disk && !linker->range.is_known)
        follows = event->time_ns - issue->time_ns < HANDOVER_NS;
    if (follows && !disk)
        disk = remember(linker, event->scsi.device, request->device);
    link_emit(linker, event)->scsi.device = disk ? disk->number : event->scsi.device;
    if (follows)
        emit_link(linker, event, event->scsi.request, request->request);
    if (event->kind == EVENT_SCSI_DISPATCH)
        *handover = (struct handover){0};
}

static const struct event *issue_after(struct window *window, const struct event *setup)
{
    uint64_t end = MIN(window->end, window->first + MAX_LOOKAHEAD);

    for (uint64_t position = window->first; position < end; position++) {
        const struct event *later = window_at(window, position);

        if (later->cpu != setup->cpu || later->thread != setup->thread)
            continue;
        if (later->kind == EVENT_NVME_SETUP)
            break;
        if (later->kind == EVENT_BLOCK_ISSUE)
            return fits(nvme_range(&setup->nvme), &later->block) ? later : NULL;
    }
    return NULL;
}

static void link_nvme_setup(struct linker *linker, const struct event *event)
{
    const struct event *issue = event->nvme.queue ? issue_after(linker->window, event) : NULL;
    struct nvme_event *setup = &link_emit(linker, event)->nvme;

    map_remove(&linker->command_disks, setup->request);
    if (!issue || !issue->block.device || !remember(linker, setup->request, issue->block.device))
        return;
    setup->device = issue->block.device;
    *handover_on(linker, event) = (struct handover){*issue, setup->request};
}

void link_command(struct linker *linker, const struct event *event)
{
    const struct disk *disk;
    struct cdb cdb;

    switch (event->kind) {
    case EVENT_SCSI_CDB:
        cdb = cdb_of_event(&link_emit(linker, event)->cdb);
        linker->range = cdb_range(&cdb);
        break;
    case EVENT_SCSI_RECOVERY:
        link_emit(linker, event);
        break;
    case EVENT_NVME_SETUP:
        link_nvme_setup(linker, event);
        break;
    case EVENT_NVME_COMPLETE:
        disk = map_remove(&linker->command_disks, event->nvme.request);
        link_emit(linker, event)->nvme.device = disk ? disk->number : event->nvme.device;
        break;
    default:
        link_scsi(linker, event);
    }
}
