/* md has no tracepoint of its own. Its bios show its flushes; this adds when it took each up. */
#include "bpf/include/thread.h"

SEC("fentry/md_flush_request")
int md_flush(u64 *context)
{
    const struct bio *bio = (const struct bio *)context[1];
    u32 device = disk_number(bio->bi_bdev->bd_disk);
    struct ring *ring = ring_for(device);
    struct event *event =
        ring ? event_begin(ring, EVENT_MD_FLUSH, name_current(ring, bpf_get_current_task_btf()))
             : NULL;

    if (event) {
        event->block.device = device;
        event->block.bio = (u64)bio;
        event_commit(event, EVENT_MD_FLUSH);
    }
    return 0;
}
