/* How far each read or write starts from the end of the one before. */
#pragma once

#include "base/macros.h"
#include "base/units.h"
#include "model/entities.h"

/* A zeroed one has seen nothing yet. */
struct head_position {
    uint64_t next_sector;
    bool known;
};

/* Moves on if the event hands a read or write to `disk`. False where there is no distance. */
static inline bool head_position_move(struct head_position *position, const struct device *disk,
                                      const struct event *event, uint64_t *sectors)
{
    const struct block_event *block = &event->block;
    bool reaches_disk = event->kind == EVENT_BLOCK_ISSUE ||
                        (event->kind == EVENT_BLOCK_QUEUE && (disk->flags & DEVICE_BIO_BASED));
    bool known = position->known;

    if (!reaches_disk || (block->op != OP_READ && block->op != OP_WRITE) || !block->bytes ||
        block->sector == NO_SECTOR)
        return false;
    *sectors =
        MAX(block->sector, position->next_sector) - MIN(block->sector, position->next_sector);
    *position = (struct head_position){block->sector + block->bytes / SECTOR_BYTES, true};
    return known;
}
