#!/bin/bash
# Makes the recordings in this folder: one workload, run under each tracer.
#
#     scripts/guest --out tests/foreign tests/foreign/record.sh
set -euo pipefail

tracing=/sys/kernel/tracing/instances/text
devices=(/dev/sda /dev/dm-0 /dev/nvme0n1 /dev/loop0)
events=(block:{block_bio_queue,block_getrq,block_bio_backmerge,block_bio_frontmerge,block_split}
    block:{block_bio_remap,block_bio_complete,block_plug,block_unplug}
    block:block_rq_{insert,issue,merge,requeue,complete}
    scsi:scsi_dispatch_cmd_{start,done} nvme:nvme_{setup_cmd,complete_rq}
    sched:sched_{switch,waking})
named_calls=(syscalls:sys_{enter,exit}_{read,write,fsync})
numbered_calls=(raw_syscalls:sys_{enter,exit})
callers='COMM == "my writer-1" || COMM == "reader" || COMM == "merger" || COMM == "durable"'

# dm-0 lies on a partition of sda, which takes 20 ms a command and 64 KiB at most.
make_devices() {
    modprobe -a nvme sd_mod dm_mod loop
    modprobe scsi_debug dev_size_mb=64 lbpu=1 delay=0
    until [[ -b /dev/sda && -b /dev/nvme0n1 ]]; do sleep 0.1; done
    echo start=2048 | sfdisk --quiet /dev/sda
    echo 64 >/sys/block/sda/queue/max_sectors_kb
    dmsetup --noudevsync create upper --table "0 65536 linear /dev/sda1 1024"
    truncate -s 8M /tmp/backing
    losetup /dev/loop0 /tmp/backing
    echo 5 >/sys/bus/pseudo/drivers/scsi_debug/delay
}

workload() {
    "./my writer-1" if=/dev/zero of=/dev/dm-0 oflag=direct bs=256k count=1 conv=fsync status=none
    ./reader if=/dev/dm-0 of=/dev/null iflag=direct bs=4k skip=100 count=3 status=none
    ./merger if=/dev/zero of=/dev/nvme0n1 bs=4k seek=10 count=8 conv=fsync status=none
    ./durable if=/dev/zero of=/dev/loop0 oflag=direct,dsync bs=4k seek=5 count=2 status=none
    ./blkdiscard --force --offset 40M --length 1M /dev/sda 2>/dev/null
    ./sg_turs /dev/sda
}

with_blktrace_and_ftrace() {
    mkdir $tracing
    echo 0 >$tracing/tracing_on
    printf '%s\n' "${events[@]}" "${named_calls[@]}" >$tracing/set_event
    echo "$callers" >$tracing/events/syscalls/filter
    blktrace -D blktrace "${devices[@]}" >/dev/null &
    until [[ -e blktrace/loop0.blktrace.1 ]]; do sleep 0.2; done
    sleep 1
    echo 1 >$tracing/tracing_on
    workload
    echo 0 >$tracing/tracing_on
    kill -INT $!
    wait
    cp -r blktrace "$OUT"
    (cd blktrace && blkparse dm-0 loop0 nvme0n1 sda) >"$OUT/blkparse.txt"
    zstd -9 <$tracing/trace >"$OUT/ftrace.txt.zst"
    rmdir $tracing
}

# options FILTER_OPTION CALL_EVENT...
options() {
    printf -- '-e\n%s\n' "${events[@]}"
    for event in "${@:2}"; do printf '%s\n' -e "$event" "$1" "$callers"; done
}

with_trace_cmd() {
    mapfile -t chosen < <(options -f "${named_calls[@]}")
    trace-cmd record "${chosen[@]}" bash -c workload
    trace-cmd report | zstd -9 >"$OUT/trace-cmd.txt.zst"
    cp trace.dat "$OUT"
}

with_perf() {
    mapfile -t chosen < <(options --filter "${numbered_calls[@]}")
    perf record --quiet --no-buildid --no-bpf-event -a "${chosen[@]}" -- bash -c workload
    perf script | zstd -9 >"$OUT/perf.txt.zst"
}

cd /tmp
make_devices
for name in "my writer-1" reader merger durable; do cp /bin/dd "$name"; done
cp "$(command -v blkdiscard)" "$(command -v sg_turs)" .
export -f workload
# The kernel's symbols would be most of trace.dat.
head -n 1 /proc/kallsyms >kallsyms
mount --bind kallsyms /proc/kallsyms
workload

with_blktrace_and_ftrace
with_trace_cmd
with_perf
