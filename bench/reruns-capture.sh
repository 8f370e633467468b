#!/bin/bash
# Records the same workloads again and again, alone and beside a rival, for bench/reruns to judge.
#   in a guest, on a SCSI disk that serves one request at a time:
#       scripts/guest --out DIR 'bench/reruns-capture.sh scsi 3'
#   as root, on a loop device over memory:
#       OUT=DIR PATH=build:build/tests/workload:$PATH bench/reruns-capture.sh loop 8
set -euo pipefail

kind=$1 runs=$2
scratch=$(mktemp -d -p /dev/shm)
data=$scratch/mount

clean_up() {
    umount "$data" || true
    [[ $kind != loop ]] || losetup -d "$disk"
    rm -r "$scratch"
}

if [[ $kind == loop ]]; then
    truncate -s 256M "$scratch/image"
    disk=$(losetup --find --show "$scratch/image")
else
    modprobe sd_mod
    modprobe scsi_debug dev_size_mb=256 delay=0 max_queue=1
    disk=/dev/sda
    until true 2>/dev/null <$disk; do sleep 0.1; done
    echo "write through" >/sys/block/sda/queue/write_cache
fi
trap clean_up EXIT
mkdir "$data"
mkfs.ext4 -q -E lazy_itable_init=0,lazy_journal_init=0 "$disk"
mount "$disk" "$data"
workload "open $data/table direct" "write size=1m count=16" "open $data/dump direct" \
    "write size=1m count=16" syncfs >/dev/null
[[ $kind == loop ]] || until echo 1 >/sys/bus/pseudo/drivers/scsi_debug/delay; do sleep 0.1; done

stop=$scratch/stop
declare -A victims=(
    [reads]="open $data/table direct|read random span=16m"
    [commits]="open $data/table|write random span=16m fsync"
    [queued]="open $data/table direct|write api=aio depth=4 random span=16m"
)
declare -A rivals=(
    [deep]="open $data/dump direct|write size=256k api=aio depth=16 span=16m"
    [syncing]="open $data/dump|write size=2m span=16m fsync"
)

# NAME STEPS: works in the background until told to stop.
start() {
    workload "name $1" "${2%|*}" "${2#*|} until=$stop quiet" >/dev/null &
    workers+=($!)
}

# One recording for each workload is cut into its runs, as attaching is slow in a guest.
for victim in "${!victims[@]}"; do
    iotrail record -d "$disk" -o "$OUT/$victim.data" 2>"$scratch/log" &
    recorder=$!
    until grep -qs Tracing "$scratch/log"; do kill -0 $recorder && sleep 0.1; done
    for run in $(seq "$runs") "${!rivals[@]}"; do
        workers=()
        [[ -z ${rivals[$run]:-} ]] || start rival "${rivals[$run]}"
        start "run-$run" "${victims[$victim]}"
        sleep "${SECONDS_EACH:-2}"
        touch "$stop"
        wait "${workers[@]}"
        rm "$stop"
    done
    kill -TERM $recorder
    wait $recorder
    rm "$scratch/log"
done
