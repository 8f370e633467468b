/* Per-CPU totals of completed I/O. By default one probe runs, and it sends and remembers nothing.
 */
#include "bpf/include/kernel.h"
#include "bpf/include/summary_abi.h"

_Static_assert(OP_COUNT <= 1 << ROW_OP_BITS, "a row's key holds the operation");

enum {
    STATUS_AGAIN = 12
};

const volatile struct summary_config summary_config;
const struct totals no_totals;

uint64_t losses[SUMMARY_LOSS_COUNT];
uint64_t requests_in_parts; /* while there are none, a completion need not look in `followed` */

struct rows {
    __uint(type, BPF_MAP_TYPE_PERCPU_HASH);
    __uint(max_entries, 1); /* capture sets it */
    __type(key, u64);
    __type(value, struct totals);
};

struct rows device_rows SEC(".maps");
struct rows cgroup_rows SEC(".maps");

/* A second part of some rows of `device_rows`, which takes no hashing to find. */
uint32_t quick_devices[QUICK_SLOTS];

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, QUICK_SLOTS);
    __type(key, u32);
    __type(value, struct totals);
} quick_rows SEC(".maps");

/* What the kernel will have forgotten of a request or a bio by the time that it ends. */
struct progress {
    u64 start_ns; /* it also tells a request from an earlier one at the same address */
    u64 issue_ns;
    u64 bio_key;
    u32 bytes;
    u32 failed;
};

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_FOLLOWED);
    __type(key, u64);
    __type(value, struct progress);
} followed SEC(".maps");

#define ADD(counter, amount) ((void)__sync_fetch_and_add(&(counter), (amount)))

static __always_inline bool is_counted(u32 device)
{
    u64 reads = row_key(device, OP_READ, 0);

    return device && (!summary_config.devices_chosen || bpf_map_lookup_elem(&device_rows, &reads));
}

static __always_inline struct totals *row_in(struct rows *rows, u64 key)
{
    struct totals *row = bpf_map_lookup_elem(rows, &key);

    if (row || !is_counted(row_device(key)))
        return row;
    bpf_map_update_elem(rows, &key, &no_totals, BPF_NOEXIST);
    return bpf_map_lookup_elem(rows, &key);
}

/* A cgroup that finds no room is counted with its device. */
static __always_inline struct totals *row_for(u64 key)
{
    struct totals *row = NULL;

    if (summary_config.by_cgroup && row_cgroup(key))
        row = row_in(&cgroup_rows, key);
    if (!row)
        row = row_in(&device_rows, row_key(row_device(key), row_op(key), 0));
    if (!row && is_counted(row_device(key)))
        ADD(losses[SUMMARY_NO_SERIES], 1);
    return row;
}

static __always_inline u64 key_of(u32 device, u32 op, const struct bio *bio)
{
    u32 cgroup = 0;

    if (summary_config.by_cgroup && bpf_core_field_exists(bio->bi_blkg))
        cgroup = bio->bi_blkg->blkcg->css.cgroup->kn->id & ROW_CGROUP_MASK;
    return row_key(device, op, cgroup);
}

static __always_inline u32 op_of(u32 flags)
{
    return config.ops[flags & (sizeof(config.ops) - 1)];
}

static __always_inline u64 bucket_of(u64 value, u64 first_limit, u64 buckets)
{
    if (value <= first_limit)
        return 0;

    u64 above = (value - 1) / first_limit;
    u64 bucket = 1;

    if (above >> (buckets - 2))
        return buckets - 1;
#pragma unroll
    for (u32 bits = 16; bits; bits /= 2) {
        if (above >> bits) {
            above >>= bits;
            bucket += bits;
        }
    }
    barrier_var(bucket); /* or the compiler drops the bound that the verifier needs */
    return bucket < buckets ? bucket : buckets - 1;
}

static __always_inline void add_duration(struct durations *durations, u64 from_ns, u64 to_ns)
{
    u64 ns = to_ns > from_ns ? to_ns - from_ns : 0;

    ADD(durations->sum_ns, ns);
    ADD(durations->buckets[bucket_of(ns, FIRST_DURATION_US * 1000ULL, DURATION_BUCKETS)], 1);
}

static __always_inline void count(u64 key, const struct progress *io)
{
    struct totals *row = row_for(key);

    if (!row)
        return;

    u64 now_ns = bpf_ktime_get_ns();

    ADD(row->bytes, io->bytes);
    ADD(row->sizes[bucket_of(io->bytes, FIRST_SIZE_BYTES, SIZE_BUCKETS)], 1);
    if (io->failed)
        ADD(row->errors, 1);
    if (io->start_ns)
        add_duration(&row->request, io->start_ns, now_ns);
    else
        ADD(row->untimed, 1);
    if (summary_config.device_time && io->issue_ns)
        add_duration(&row->device, io->issue_ns, now_ns);
}

static __always_inline bool follow(u64 address, const struct progress *io)
{
    if (bpf_map_update_elem(&followed, &address, io, BPF_ANY) == 0)
        return true;
    ADD(losses[SUMMARY_NO_ROOM], 1);
    return false;
}

/*
 * Zero if it is not known. From 6.13 the kernel leaves an earlier request's time in one that it
 * keeps no statistics of. A flush command is made afresh, and so is always stamped.
 */
static __always_inline u64 start_of(const struct request *request)
{
    bool is_stamped = (request->rq_flags & config.stamped_flag) == config.stamped_flag ||
                      op_of(request->cmd_flags) == OP_FLUSH;

    return is_stamped ? request->start_time_ns : 0;
}

/* Adds what is known of the request so far to `io`, and forgets it. */
static __always_inline void recall_request(u64 address, struct progress *io)
{
    const struct progress *earlier = bpf_map_lookup_elem(&followed, &address);

    if (!earlier)
        return;
    if (earlier->start_ns == io->start_ns) {
        io->issue_ns = earlier->issue_ns;
        io->bytes += earlier->bytes;
        io->failed |= earlier->failed;
    }
    if (bpf_map_delete_elem(&followed, &address) == 0 && !summary_config.device_time)
        ADD(requests_in_parts, -1);
}

static __always_inline uint64_t *quick_bucket(uint64_t *buckets, u64 steps)
{
    /* The mask changes nothing, but shows the verifier a bound and the alignment. */
    return (uint64_t *)((char *)buckets + (summary_config.quick_offsets[steps] & 0x78));
}

/*
 * Nearly every request is a plain read or write that succeeds whole and soon. This counts those in
 * half the instructions, and returns false for the rest.
 */
static __always_inline bool count_quickly(const u64 *context)
{
    const struct request *request = (const struct request *)context[0];
    u64 bytes = context[2];

    if (!summary_config.quick || ONCE(requests_in_parts) || context[1] ||
        bytes != request->__data_len ||
        (request->rq_flags & summary_config.quick_flags) != config.stamped_flag)
        return false;

    /* The kernel's number for a read is 0, and for a write 1. */
    u32 writes = (uint8_t)request->cmd_flags;
    u32 device = disk_number(request->q->disk);
    u32 slot = quick_slot(device, writes);

    barrier_var(slot);
    if (writes > 1 || quick_devices[slot & (QUICK_SLOTS - 1)] != device)
        return false;

    struct totals *row = bpf_map_lookup_elem(&quick_rows, &slot);
    u64 ns = bpf_ktime_get_ns() - request->start_time_ns;
    /* Zero wraps around, and a request without a start time seems as old as the machine. */
    u64 size_steps = (bytes - 1) / FIRST_SIZE_BYTES;
    u64 time_steps = (ns - 1) / (FIRST_DURATION_US * 1000ULL);

    barrier_var(size_steps);
    barrier_var(time_steps);
    if (!row || size_steps >= QUICK_STEPS || time_steps >= QUICK_STEPS)
        return false;
    ADD(row->bytes, bytes);
    ADD(*quick_bucket(row->sizes, size_steps), 1);
    ADD(row->request.sum_ns, ns);
    ADD(*quick_bucket(row->request.buckets, time_steps), 1);
    return true;
}

SEC("tp_btf/block_rq_complete")
int count_request(u64 *context)
{
    if (count_quickly(context))
        return 0;

    const struct request *request = (const struct request *)context[0];
    u32 device = disk_number(request->q->disk);
    u32 op = op_of(request->cmd_flags);
    u32 bytes = (u32)context[2];
    struct progress io = {
        .start_ns = start_of(request),
        .bytes = bytes,
        .failed = (uint8_t)context[1],
    };

    if (summary_config.device_time || ONCE(requests_in_parts))
        recall_request((u64)request, &io);

    /* Data in a flush sequence completes again after the flush; a flush command does not. */
    if (bytes < request->__data_len ||
        (op != OP_FLUSH && (request->rq_flags & config.flush_sequence_flag))) {
        if (is_counted(device) && follow((u64)request, &io) && !summary_config.device_time)
            ADD(requests_in_parts, 1);
        return 0;
    }
    /* An empty write only asked for a flush command. dm-multipath ends a spent request again. */
    if (!io.bytes && (op == OP_WRITE || (!request->bio && op != OP_FLUSH && op != OP_PASSTHROUGH)))
        return 0;
    count(key_of(device, op, request->bio), &io);
    return 0;
}

SEC("tp_btf/block_rq_issue")
int follow_request(u64 *context)
{
    const struct request *request = (const struct request *)context[0];
    u64 address = (u64)request;
    struct progress io = {.start_ns = start_of(request)};

    if (!is_counted(disk_number(request->q->disk)))
        return 0;

    const struct progress *earlier = bpf_map_lookup_elem(&followed, &address);

    /* Retries count from the first issue. */
    if (!earlier || earlier->start_ns != io.start_ns) {
        io.issue_ns = bpf_ktime_get_ns();
        follow(address, &io);
    }
    return 0;
}

/* NVMe multipath reports the end of only some bios. Its paths' requests are counted instead. */
static __always_inline bool is_multipath_head(const struct gendisk *disk)
{
    return disk->disk_name[0] == 'n' && disk->disk_name[1] == 'v' && disk->disk_name[2] == 'm' &&
           disk->disk_name[3] == 'e';
}

SEC("tp_btf/block_bio_queue")
int follow_bio(u64 *context)
{
    const struct bio *bio = (const struct bio *)context[0];
    const struct gendisk *disk = bio->bi_bdev->bd_disk;
    u32 device = disk_number(disk);
    u64 address = (u64)bio;

    if (disk->queue->mq_ops || is_multipath_head(disk) || !is_counted(device))
        return 0;

    u32 op = op_of(bio->bi_opf);
    struct progress io = {.start_ns = bpf_ktime_get_ns(), .bytes = bio->bi_iter.bi_size};

    io.bio_key = key_of(device, op == OP_WRITE && !io.bytes ? OP_FLUSH : op, bio);
    if (bpf_map_lookup_elem(&followed, &address))
        ADD(losses[SUMMARY_UNMATCHED], 1);
    follow(address, &io);
    return 0;
}

/* The pieces of a split bio complete too, but were never queued. The whole one ends last. */
SEC("tp_btf/block_bio_complete")
int count_bio(u64 *context)
{
    const struct bio *bio = (const struct bio *)context[1];
    u64 address = (u64)bio;
    const struct progress *queued = bpf_map_lookup_elem(&followed, &address);

    if (!queued)
        return 0;

    struct progress io = *queued;

    bpf_map_delete_elem(&followed, &address);
    io.failed = bio->bi_status;
    /* One that asked not to wait is sent again, and counted then. */
    if (io.failed != STATUS_AGAIN)
        count(io.bio_key, &io);
    return 0;
}
