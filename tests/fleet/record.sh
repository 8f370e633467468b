#!/bin/bash
# Makes the recordings in this folder: three "hosts" that share a guest, and so a clock.
#
#     scripts/guest --out tests/fleet tests/fleet/record.sh
#
# On each, `orders` writes to a dm device on a disk of its own. db3's disk takes 250 ms where the
# others take 40, `backup` competes on db1 and db2, and db1 and db3 are suspended for 3 s.
set -euo pipefail

declare -A delay_ms=([db1]=40 [db2]=40 [db3]=250)

make_disk() {
    local config=/sys/kernel/config/nullb/$1
    mkdir "$config"
    echo 2 >"$config/irqmode"
    echo $((delay_ms[$1] * 1000000)) >"$config/completion_nsec"
    echo 1 >"$config/hw_queue_depth"
    echo 1 >"$config/power"
    dmsetup --noudevsync create "$1" --table "0 1048576 linear /dev/$1 0"
}

# write_to HOST PROGRAM BLOCK_SIZE
write_to() {
    exec "./$2" if=/dev/zero "of=/dev/mapper/$1" oflag=direct "bs=$3" status=none
}

cd /tmp
cp /bin/dd orders
cp /bin/dd backup
modprobe dm_mod
modprobe null_blk nr_devices=0
mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
recorders=()
for host in db1 db2 db3; do
    make_disk $host
    dmsetup mknodes
    unshare --uts sh -c "echo $host >/proc/sys/kernel/hostname &&
        exec iotrail record -d /dev/mapper/$host -o $OUT/$host.iotrail" 2>$host.log &
    recorders+=($!)
    until grep -q Tracing $host.log; do sleep 0.2; done
done

writers=()
for load in "db1 orders 4k" "db2 orders 4k" "db3 orders 4k" {db1,db2}" backup 64k"{,}; do
    read -ra words <<<"$load"
    write_to "${words[@]}" &
    writers+=($!)
done
sleep 6
dmsetup --noudevsync --nolockfs suspend db1 db3
sleep 3
dmsetup --noudevsync resume db1 db3
sleep 4
kill -TERM "${writers[@]}"
wait "${writers[@]}" || true
kill -TERM "${recorders[@]}"
wait
