/*
 * Which traced disk a block device or a queue belongs to. Working that out takes three guarded
 * loads and a search, so each CPU remembers its answers until the next tick: less time than the
 * kernel needs to free a disk and give its address to another.
 */
#pragma once

#include "bpf/include/ring.h"

/* An interrupt may rewrite an entry half-way. The two words then disagree, which is a miss. */
static __always_inline u64 disk_check(u64 object, u64 device)
{
    return object ^ device << 32 ^ bpf_jiffies64() * 0x9e3779b97f4a7c15ULL;
}

static __always_inline struct known_disk *known_disk_of(struct ring *ring, u64 object)
{
    return &ring->notes.disks[object >> 7 & (KNOWN_DISKS - 1)];
}

__noinline u32 learn_disk(u64 object, u32 is_queue)
{
    const struct gendisk *disk = is_queue ? READ((struct request_queue *)object, disk)
                                          : READ((struct block_device *)object, bd_disk);
    u32 number = DEVICE_NUMBER(FOLLOW(disk, major), FOLLOW(disk, first_minor));
    struct ring *ring = this_ring();

    if (!device_is_used(number, USE_EVIDENCE))
        number = 0;
    if (ring)
        *known_disk_of(ring, object) = (struct known_disk){disk_check(object, number), number};
    return number;
}

/* Zero if it is not traced. A queue without a disk has no number, and is not. */
static __always_inline u32 traced_disk(struct ring *ring, u64 object, bool is_queue)
{
    if (!ring)
        return 0;

    const struct known_disk *known = known_disk_of(ring, object);
    u64 device = ONCE(known->device);

    return known->check == disk_check(object, device) ? (u32)device : learn_disk(object, is_queue);
}

static __always_inline u32 disk_of_bio(struct ring *ring, const struct bio *bio)
{
    return traced_disk(ring, address_of(bio->bi_bdev), false);
}

static __always_inline u32 disk_of_queue(struct ring *ring, const struct request_queue *queue)
{
    return traced_disk(ring, address_of(queue), true);
}
