#include "event/blktrace.h"

#define ACTION(code, categories) (BLKTRACE_##code | (categories) << BLKTRACE_CATEGORY_SHIFT)

static const uint32_t actions[EVENT_KIND_COUNT] = {
    [EVENT_BLOCK_QUEUE] = ACTION(QUEUE, CATEGORY_QUEUE),
    [EVENT_BLOCK_GET_REQUEST] = ACTION(GET_REQUEST, CATEGORY_QUEUE),
    [EVENT_BLOCK_BACK_MERGE] = ACTION(BACK_MERGE, CATEGORY_QUEUE),
    [EVENT_BLOCK_FRONT_MERGE] = ACTION(FRONT_MERGE, CATEGORY_QUEUE),
    [EVENT_BLOCK_REQUEST_MERGE] = ACTION(BACK_MERGE, CATEGORY_QUEUE | CATEGORY_REQUEST),
    [EVENT_BLOCK_PLUG] = ACTION(PLUG, CATEGORY_QUEUE),
    [EVENT_BLOCK_UNPLUG] = ACTION(UNPLUG, CATEGORY_QUEUE),
    [EVENT_BLOCK_UNPLUG_ON_SLEEP] = ACTION(UNPLUG_ON_SLEEP, CATEGORY_QUEUE),
    [EVENT_BLOCK_INSERT] = ACTION(INSERT, CATEGORY_QUEUE | CATEGORY_REQUEST),
    [EVENT_BLOCK_SPLIT] = ACTION(SPLIT, 0),
    [EVENT_BLOCK_REMAP] = ACTION(REMAP, CATEGORY_QUEUE),
    [EVENT_BLOCK_REQUEST_REMAP] = ACTION(REMAP, CATEGORY_QUEUE),
    [EVENT_BLOCK_ISSUE] = ACTION(ISSUE, CATEGORY_ISSUE | CATEGORY_REQUEST),
    [EVENT_BLOCK_REQUEUE] = ACTION(REQUEUE, CATEGORY_REQUEUE | CATEGORY_REQUEST),
    [EVENT_BLOCK_COMPLETE] = ACTION(COMPLETE, CATEGORY_COMPLETE | CATEGORY_REQUEST),
    [EVENT_BLOCK_BIO_COMPLETE] = ACTION(COMPLETE, CATEGORY_COMPLETE),
};

static uint32_t categories_of_op(const struct block_event *block)
{
    switch (block->op) {
    case OP_READ:
    case OP_OTHER:
        return CATEGORY_READ;
    case OP_FLUSH:
        return block->flags & BLOCK_EMPTY ? CATEGORY_WRITE : CATEGORY_READ | CATEGORY_FLUSH;
    case OP_DISCARD:
    case OP_SECURE_ERASE:
        return CATEGORY_WRITE | CATEGORY_DISCARD;
    case OP_PASSTHROUGH:
        return CATEGORY_PASSTHROUGH |
               (block->flags & BLOCK_DATA_OUT ? CATEGORY_WRITE : CATEGORY_READ);
    default:
        return CATEGORY_WRITE;
    }
}

static uint32_t categories_of_flags(unsigned flags)
{
    return (flags & BLOCK_SYNC ? CATEGORY_SYNC : 0) | (flags & BLOCK_META ? CATEGORY_META : 0) |
           (flags & BLOCK_FUA ? CATEGORY_FUA : 0) | (flags & BLOCK_PREFLUSH ? CATEGORY_FLUSH : 0) |
           (flags & BLOCK_READAHEAD ? CATEGORY_READAHEAD : 0);
}

bool blktrace_record_of(const struct event *event, struct blktrace_record *record)
{
    const struct block_event *block = &event->block;
    uint32_t action = actions[event->kind];

    if (!action)
        return false;
    if (block->op == OP_PASSTHROUGH)
        action &= ~((uint32_t)CATEGORY_REQUEST << BLKTRACE_CATEGORY_SHIFT);
    action |= (categories_of_op(block) | categories_of_flags(block->flags))
              << BLKTRACE_CATEGORY_SHIFT;
    bool completes = (action & BLKTRACE_CODE_MASK) == BLKTRACE_COMPLETE;

    *record = (struct blktrace_record){
        .magic = BLKTRACE_MAGIC,
        .time_ns = event->time_ns,
        .sector = block->sector == NO_SECTOR || block->op == OP_PASSTHROUGH ? 0 : block->sector,
        .bytes = block->bytes,
        .action = action,
        .thread = completes ? block->bystander : 0,
        .device = block->device,
        .cpu = event->cpu,
        .error = completes ? (uint16_t)block->error : 0,
    };
    return true;
}
