#!/bin/bash
# Makes layouts.tar.zst: two direct writes and an fsync, in each layout that tracefs and perf have.
#
#     scripts/guest --out tests/foreign tests/foreign/record-layouts.sh
set -euo pipefail

tracing=/sys/kernel/tracing
workload=(./writer if=/dev/zero of=/dev/sda oflag=direct bs=4k count=2 conv=fsync status=none)
events=(block:block_{bio_queue,getrq,rq_insert,rq_issue,rq_complete,plug,unplug}
    scsi:scsi_dispatch_cmd_{start,done} sched:sched_{switch,waking})
calls=(syscalls:sys_{enter,exit}_fsync)

record() {
    echo >$tracing/trace
    echo 1 >$tracing/tracing_on
    "${workload[@]}"
    echo 0 >$tracing/tracing_on
}

toggle() {
    for option; do
        echo $((1 - $(cat "$tracing/options/$option"))) >"$tracing/options/$option"
    done
}

# show NAME OPTION...: the buffer, with each of those options the other way.
show() {
    toggle "${@:2}"
    cat $tracing/trace >"layouts/$1"
    toggle "${@:2}"
}

with_events() {
    printf '%s\n' "${events[@]}" "${calls[@]}" >$tracing/set_event
    toggle record-tgid
    record
    toggle record-tgid
    show ftrace
    for option in raw hex bin fields latency-format irq-info context-info record-tgid verbose; do
        show "ftrace-$option" "$option"
    done
    show ftrace-latency-verbose latency-format verbose
    toggle stacktrace userstacktrace
    record
    toggle stacktrace userstacktrace
    show ftrace-stacks sym-offset sym-addr
}

with_functions() {
    echo submit_bio blk_mq_submit_bio >$tracing/set_ftrace_filter
    echo function >$tracing/current_tracer
    record
    show function
    echo function_graph >$tracing/current_tracer
    record
    show graph-no-time
    show graph funcgraph-abstime
    show graph-proc funcgraph-abstime funcgraph-proc latency-format funcgraph-tail
    show graph-bare funcgraph-abstime funcgraph-cpu funcgraph-duration
}

with_blk() {
    echo >$tracing/set_event
    echo blk >$tracing/current_tracer
    echo 1 >/sys/block/sda/trace/enable
    record
    show blk
    show blk-verbose verbose
    show blk-classic blk_classic
    toggle blk_cgroup
    record
    show blk-cgroup
    show blk-cgname blk_cgname
    echo 0 >/sys/block/sda/trace/enable
    echo nop >$tracing/current_tracer
}

with_perf() {
    local list fields
    list=$(IFS=, && echo "${events[*]}")
    perf trace -a --no-syscalls -e "$list" -o layouts/perf-trace -- "${workload[@]}"
    perf trace -a --libtraceevent_print -T -e "fsync,$list" -o layouts/perf-trace-printed \
        -- "${workload[@]}"
    perf trace -a -e "fsync,write,$list" -o layouts/perf-trace-calls -- "${workload[@]}"
    perf record --quiet --no-buildid --no-bpf-event -ag -k mono \
        -e "$list,$(IFS=, && echo "${calls[*]}")" -- "${workload[@]}"
    for fields in +pid -comm -tid -cpu,-tid,-comm -time -event -trace +misc,+tod,+period +ip,+sym; do
        perf script -F "$fields" >"layouts/script$fields"
    done
    perf script -G -F +ip,+sym,+dso >layouts/script-place
    perf script -G --deltatime >layouts/script-deltatime
    perf script --header --show-task-events --show-round-events >layouts/script-records
}

cd /tmp
mkdir layouts
modprobe sd_mod
modprobe scsi_debug dev_size_mb=16 delay=1
until [[ -b /dev/sda ]]; do sleep 0.1; done
cp /bin/dd writer
with_events
with_functions
with_blk
with_perf 2>/dev/null
tar -C layouts --sort=name -cf - . | zstd -12 >"$OUT/layouts.tar.zst"
