/*
 * Stand-ins for the two essential probes that do much besides their event. They are loaded only
 * where the verifier refuses the full ones, so they must stay plain.
 */
#pragma once

#include "bpf/storage/block.bpf.c"

SEC("tp_btf/block_bio_queue")
int block_queue_bare(u64 *context)
{
    struct ring *ring = this_ring();

    /* Only a thread that is named in full can be told to be a selected one. */
    if (disk_of_bio(ring, (const struct bio *)context[0]))
        acting_thread(ring, context);
    return send_bio_event(context, EVENT_BLOCK_QUEUE);
}

SEC("tp_btf/block_rq_issue")
int block_issue_bare(u64 *context)
{
    const struct request *request = (const struct request *)context[0];
    struct ring *ring = this_ring();
    u32 device = disk_of_queue(ring, request->q);
    struct event *event = device ? event_begin(ring, EVENT_BLOCK_ISSUE, 0) : NULL;

    if (event) {
        describe_request(&event->block, request, device);
        event->block.bio = (u64)request->bio;
        event_commit(event, EVENT_BLOCK_ISSUE);
    }
    return 0;
}
