/* The block tracepoints' text, in the layouts from Linux 2.6.31 on. */
#include "import/blktrace/block_line.h"

bool block_tracepoint_kind(struct scan name, enum event_kind *kind)
{
    static const struct {
        const char *name;
        enum event_kind kind;
    } tracepoints[] = {
        {"rq_issue", EVENT_BLOCK_ISSUE},
        {"rq_complete", EVENT_BLOCK_COMPLETE},
        {"rq_insert", EVENT_BLOCK_INSERT},
        {"bio_queue", EVENT_BLOCK_QUEUE},
        {"getrq", EVENT_BLOCK_GET_REQUEST},
        {"plug", EVENT_BLOCK_PLUG},
        {"unplug", EVENT_BLOCK_UNPLUG},
        {"bio_remap", EVENT_BLOCK_REMAP},
        {"bio_backmerge", EVENT_BLOCK_BACK_MERGE},
        {"bio_frontmerge", EVENT_BLOCK_FRONT_MERGE},
        {"bio_complete", EVENT_BLOCK_BIO_COMPLETE},
        {"rq_merge", EVENT_BLOCK_REQUEST_MERGE},
        {"rq_requeue", EVENT_BLOCK_REQUEUE},
        {"rq_remap", EVENT_BLOCK_REQUEST_REMAP},
        {"split", EVENT_BLOCK_SPLIT},
        {"remap", EVENT_BLOCK_REMAP},
        {"unplug_io", EVENT_BLOCK_UNPLUG},
        {"unplug_timer", EVENT_BLOCK_UNPLUG_ON_SLEEP},
    };

    if (!scan_text(&name, "block_"))
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(tracepoints); i++) {
        if (scan_is(name, tracepoints[i].name)) {
            *kind = tracepoints[i].kind;
            return true;
        }
    }
    return false;
}

static bool has_error(enum event_kind kind)
{
    return kind == EVENT_BLOCK_COMPLETE || kind == EVENT_BLOCK_BIO_COMPLETE;
}

/* Such a command has no sectors, whatever it transfers. Old kernels show it as a read or a write.
 */
static void note_passthrough(struct block_line *line, uint32_t bytes, bool has_command)
{
    struct block_event *block = &line->block;
    bool nowhere = !block->sector || block->sector == NO_SECTOR;

    /* Its completion counts whole sectors all the same. */
    if (block->op == OP_OTHER && block->sector == NO_SECTOR)
        block->bytes = 0;
    if (block->bytes || line->kind == EVENT_BLOCK_SPLIT || line->kind == EVENT_BLOCK_BIO_COMPLETE ||
        (block->flags & BLOCK_PREFLUSH))
        return;
    if (bytes || has_command || (nowhere && (block->op == OP_OTHER || block->op == OP_READ))) {
        block_make_passthrough(block);
        block->bytes = bytes;
    }
}

/* "[bytes] [(command)] sector + count [priority] [comm or error]" */
static bool scan_transfer(struct scan *text, struct block_line *line)
{
    struct block_event *block = &line->block;
    struct scan command = {0};
    uint32_t bytes = 0;

    if (!block_scan_range(text, block)) {
        scan_u32(text, &bytes);
        if (scan_text(text, "(") && !scan_until(text, ")", &command))
            return false;
        if (!block_scan_range(text, block))
            return false;
    }
    note_passthrough(line, bytes, scan_size(command) > 0);
    scan_blanks(text);
    if (text->next < text->end && *text->next != '[')
        scan_word(text);
    /* A requeue's error is of no use, and Perfetto's converter leaves its bracket open. */
    if (line->kind == EVENT_BLOCK_REQUEUE)
        return scan_text(text, "[");
    return has_error(line->kind) ? block_scan_error(text, block)
                                 : block_scan_bracketed(text, &line->comm);
}

static bool scan_printed(struct scan text, struct block_line *line)
{
    struct block_event *block = &line->block;

    if (line->kind == EVENT_BLOCK_PLUG)
        return block_scan_bracketed(&text, &line->comm);
    if (line->kind == EVENT_BLOCK_UNPLUG || line->kind == EVENT_BLOCK_UNPLUG_ON_SLEEP)
        return block_scan_bracketed(&text, &line->comm) && scan_u32(&text, &block->depth);
    if (!scan_device(&text, &block->device))
        return false;
    /* Old kernels leave the operation out for a request that has no bio. */
    if (!block_scan_operation(&text, block) && line->kind != EVENT_BLOCK_GET_REQUEST)
        return false;
    if (line->kind == EVENT_BLOCK_REMAP || line->kind == EVENT_BLOCK_REQUEST_REMAP)
        return block_scan_range(&text, block) && block_scan_origin(&text, block);
    if (line->kind == EVENT_BLOCK_SPLIT)
        return scan_decimal(&text, &block->sector) && scan_text(&text, "/") &&
               scan_decimal(&text, &block->rest_sector) && block_scan_bracketed(&text, &line->comm);
    return scan_transfer(&text, line);
}

static bool field_sector(struct scan fields, const char *name, uint64_t *sector)
{
    int64_t value;

    if (!field_integer(fields, name, &value))
        return false;
    *sector = (uint64_t)value;
    return true;
}

/* The kernel's own number, or "8,16". */
static bool field_device(struct scan fields, const char *name, uint32_t *device)
{
    struct scan value;

    return field_text(fields, name, &value) &&
           (scan_device(&value, device) || field_u32(fields, name, device));
}

static bool scan_raw_transfer(struct scan fields, struct scan after_comm, struct block_line *line)
{
    struct block_event *block = &line->block;
    struct scan command = {0};
    uint32_t sectors;
    uint32_t bytes = 0;
    int64_t error = 0;

    if (!field_u32(fields, "nr_sector", &sectors) || !block_set_sectors(block, sectors))
        return false;
    if (line->kind == EVENT_BLOCK_REMAP || line->kind == EVENT_BLOCK_REQUEST_REMAP)
        return field_device(fields, "old_dev", &block->from_device) &&
               field_sector(fields, "old_sector", &block->from_sector);
    if (field_integer(fields, "error", &error) || field_integer(fields, "errors", &error))
        block->error = imported_error((int32_t)error);
    field_u32(fields, "bytes", &bytes);
    field_text(after_comm, "cmd", &command);
    note_passthrough(line, bytes, scan_size(command) > 0);
    return true;
}

static bool scan_raw(struct scan fields, struct block_line *line)
{
    struct block_event *block = &line->block;
    struct scan after_comm = fields;
    struct scan operation;

    field_comm(&after_comm, "comm", " cmd=", &line->comm);
    if (line->kind == EVENT_BLOCK_PLUG)
        return true;
    if (line->kind == EVENT_BLOCK_UNPLUG || line->kind == EVENT_BLOCK_UNPLUG_ON_SLEEP)
        return field_u32(fields, "nr_rq", &block->depth);
    if (!field_device(fields, "dev", &block->device) ||
        !field_sector(fields, "sector", &block->sector) ||
        !field_text(fields, "rwbs", &operation) ||
        (!block_scan_operation(&operation, block) && scan_size(operation)))
        return false;
    if (line->kind == EVENT_BLOCK_SPLIT)
        return field_sector(fields, "new_sector", &block->rest_sector);
    return scan_raw_transfer(fields, after_comm, line);
}

bool block_tracepoint_scan(struct scan text, struct block_line *line)
{
    struct scan first = text;

    first = scan_word(&first);
    if (scan_size(first) && *first.next != '[' && memchr(first.next, '=', scan_size(first)))
        return scan_raw(text, line);
    return scan_printed(text, line);
}
