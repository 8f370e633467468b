#!/bin/bash
# Runs in a guest: records over six million block events with blktrace, into $OUT.
set -euo pipefail

modprobe null_blk irqmode=0 queue_mode=2
echo mq-deadline >/sys/block/nullb0/queue/scheduler

# blktrace maps its files, which the shared folder does not allow.
blktrace -d /dev/nullb0 -D /tmp -b 4096 -n 8 &
until [[ -e /tmp/nullb0.blktrace.1 ]]; do sleep 0.2; done
sleep 1
fio --name=mixed --filename=/dev/nullb0 --direct=1 --rw=randrw --bs=4k --ioengine=libaio \
    --iodepth=8 --numjobs=2 --number_ios=540000 --norandommap --output=/dev/null
kill -INT $!
wait
cp /tmp/nullb0.blktrace.* "$OUT"
